import pickle
from collections import Counter

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_lstm_crf.errors import InputError

from .. import toy


def key(span):
    return span.start, span.end, span.label_


@pytest.mark.parametrize("temperature", [1.0, 2.5])
@pytest.mark.parametrize("preset", [None, "PERSON", "OTHER"])
def test_the_three_views_agree_with_a_list_of_every_analysis(unsure, temperature, preset):
    nlp = toy.copy(unsure)
    ner = nlp.get_pipe("lstm_crf_ner")
    ner.temperature = temperature
    doc = nlp.make_doc("Maria Okafor\nflew Ivo Lisbon")
    doc[4].is_sent_start = True
    doc.ents = [Span(doc, 3, 4, preset)] if preset else []
    doc = nlp(doc)
    analyses = ner.nbest(doc, 10**9)
    probs = [prob for _, prob in analyses]
    assert sum(probs) == pytest.approx(1) and probs == sorted(probs, reverse=True)
    assert len({tuple(map(key, ents)) for ents, _ in analyses}) == len(analyses) > 100
    assert list(map(key, analyses[0][0])) == list(map(key, doc.ents))
    marginals = Counter()
    for ents, prob in analyses:
        for ent in ents:
            marginals[key(ent)] += prob
    assert {key(span): p for span, p in ner.span_probs(doc, 0)} == pytest.approx(dict(marginals))
    assert {key(span) for span, _ in ner.span_probs(doc, 0.1)} == {
        k for k, p in marginals.items() if p >= 0.1
    }
    ours = [ent for ent in doc.ents if not (preset and ent.start == 3)]
    assert ours and [e._.ner_prob for e in ours] == pytest.approx([marginals[key(e)] for e in ours])


def test_probabilities_are_floats_that_travel_with_the_doc(trained):
    doc = trained(toy.TEXTS[0])
    assert [type(ent._.ner_prob) for ent in doc.ents] == [float, float]
    stored = DocBin(docs=[doc], store_user_data=True).to_bytes()
    copies = [
        *DocBin().from_bytes(stored).get_docs(Vocab()),
        pickle.loads(pickle.dumps(doc)),
        doc.copy(),
    ]
    assert toy.results(copies) == toy.results([doc] * 3)
    probs = [ent._.ner_prob for ent in doc.ents]
    assert [ent._.ner_prob for ent in Doc.from_docs([doc, doc]).ents] == probs * 2
    assert doc[2:].as_doc(copy_user_data=True).ents[0]._.ner_prob == probs[1]


def test_probabilities_travel_as_json(trained):
    for doc in trained.pipe(toy.TEXTS):
        data = doc.to_json(underscore=["ner_prob"])
        assert data["_"]["ner_prob"] == [ent._.ner_prob for ent in doc.ents]
        assert toy.results([Doc(Vocab()).from_json(data)]) == toy.results([doc])


@pytest.mark.parametrize("temperature", [0.001, 1e-300])
def test_near_a_temperature_of_zero_the_best_reading_is_certain(unsure, temperature):
    nlp = toy.copy(unsure)
    ner = nlp.get_pipe("lstm_crf_ner")
    ner.temperature = temperature
    doc = nlp(" ".join(toy.TEXTS))
    certain = pytest.approx(1, abs=1e-5)
    assert ner.span_probs(doc) == [(ent, certain) for ent in doc.ents] != []
    assert all(ent._.ner_prob == certain for ent in doc.ents)
    assert ner.nbest(doc, 1) == [(list(doc.ents), certain)]


def test_an_entity_that_we_did_not_set_has_none(trained):
    doc = trained(toy.TEXTS[0])
    doc.ents = [Span(doc, 0, 2, "GEO-POL"), Span(doc, 2, 3, "PERSON")]
    assert [ent._.ner_prob for ent in doc.ents] == [None, None]
    doc = trained(doc)
    doc.ents = [Span(doc, 0, 2, "PERSON")]
    assert doc.ents[0]._.ner_prob is None


def test_our_own_entities_are_not_preset(unsure):
    ner = unsure.get_pipe("lstm_crf_ner")
    fresh, tagged = unsure.make_doc(toy.TEXTS[0]), unsure(toy.TEXTS[0])
    assert tagged.ents
    assert [p for _, p in ner.span_probs(tagged)] == [p for _, p in ner.span_probs(fresh)]
    assert [p for _, p in ner.nbest(tagged)] == [p for _, p in ner.nbest(fresh)]
    assert not fresh.has_annotation("ENT_IOB")
    tagged.ents[0][0].ent_kb_id_ = "Q1"
    expected = toy.results([tagged])
    assert toy.results([ner(tagged)]) == expected and tagged.ents[0].kb_id_ == "Q1"


def test_candidates_can_go_to_a_span_group(unsure):
    nlp = toy.copy(unsure)
    ner = nlp.get_pipe("lstm_crf_ner")
    ner.spans_key = "rivals"
    for doc in nlp.pipe(nlp.pipe(["", *toy.TEXTS[:2]])):
        expected = ner.span_probs(nlp.make_doc(doc.text), 0.05)
        group = Doc(nlp.vocab).from_bytes(doc.to_bytes())
        assert list(map(key, group.spans["rivals"])) == [key(span) for span, _ in expected]
        assert list(group.spans["rivals"].attrs["scores"]) == pytest.approx(
            [p for _, p in expected]
        )
    assert doc.spans["rivals"].has_overlap


def test_min_prob_and_recall_bias_work_without_retraining(unsure, tmp_path):
    unsure.to_disk(tmp_path)

    def run(**settings):
        config = {"components": {"lstm_crf_ner": settings}}
        return toy.results([toy.spacy.load(tmp_path, config=config)(" ".join(toy.TEXTS))])[0]

    plain = run()
    threshold = sorted(ent[3] for ent in plain)[1]
    assert run(min_prob=threshold) == [ent for ent in plain if ent[3] >= threshold] != plain
    assert len(run(recall_bias=-30)) == 0 < len(plain) < len(run(recall_bias=8))
    assert run(probabilities=False) == [(*ent[:3], None) for ent in plain]
    with pytest.raises(InputError, match="from 0 to 1"):
        run(min_prob=50)


@pytest.mark.parametrize(
    "name, value", [("recall_bias", float("inf")), ("recall_bias", float("nan")), ("min_prob", 90)]
)
def test_a_bad_attribute_is_named(trained, name, value):
    setattr(trained.get_pipe("lstm_crf_ner"), name, value)
    with pytest.raises(InputError, match=name):
        trained("We met Ivo")


def test_a_rule_with_an_id_takes_over_the_same_entity(trained):
    ruler = trained.add_pipe("entity_ruler", config={"overwrite_ents": True})
    ruler.add_patterns([{"label": "PERSON", "pattern": "Ivo", "id": "q1"}])
    assert [ent._.ner_prob is None for ent in trained(toy.TEXTS[1]).ents] == [True, False]
