import math

import pytest
from spacy.tokens import Span
from spacy.training import Example

from spacy_lstm_crf.annotation import leave_open

from .. import toy


@pytest.mark.parametrize("ents", [[], [(2, 3, "PERSON")]])
def test_the_loss_allows_exactly_the_analyses_that_differ_in_other_labels(unsure, ents):
    ner = unsure.get_pipe("lstm_crf_ner")
    doc, reference = unsure.make_doc("We met Ivo today"), unsure.make_doc("We met Ivo today")
    reference.ents = [Span(reference, *ent) for ent in ents]
    leave_open(reference, ["PERSON"])
    assert [token.ent_iob_ for token in reference] == ["", "", "B" if ents else "", ""]
    fitting = sum(
        prob
        for spans, prob in ner.nbest(doc, 1000)
        if [(s.start, s.end, s.label_) for s in spans if s.label_ == "PERSON"] == ents
    )
    loss, _ = ner.get_loss([Example(doc, reference)], ner.model.predict([doc]))
    assert loss == pytest.approx(-math.log(fitting), rel=1e-3)
    assert toy.copy(unsure).update([Example(doc, reference)])["lstm_crf_ner"] > 0
