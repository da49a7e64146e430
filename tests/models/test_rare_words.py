import numpy
import pytest
import spacy
from spacy.strings import get_string_id
from spacy.training import Example

from spacy_lstm_crf.models.encoder import find_encoders


def table_keys(batches, **settings):
    """The keys of the word table after training on these batches of texts."""
    nlp = spacy.blank("en")
    encoder = {"@architectures": "spacy_lstm_crf.BiLSTMEncoder.v1", "lstm_width": 8} | settings
    ner = nlp.add_pipe("lstm_crf_ner", config={"model": {"tok2vec": encoder}})
    ner.add_label("PER")
    optimizer = nlp.initialize()
    for texts in batches:
        docs = map(nlp.make_doc, texts)
        nlp.update([Example.from_dict(doc, {"entities": []}) for doc in docs], sgd=optimizer)
    keys = find_encoders(ner.model)[0].arrays["words.embed._extra_state"][0]
    return set(keys.view(numpy.uint64).tolist())


@pytest.mark.parametrize("again", ["Okafor met Okafor .", "OKAFOR MET\nOKAFOR."])
def test_a_word_of_one_text_gets_no_row_however_often_it_is_seen(again):
    keys = table_keys([["Okafor met Okafor ."], [again, "We met Lind ."], ["Lind left"]])
    assert keys == {get_string_id(word) for word in ("met", ".", "lind")}


def test_the_papers_setting_gives_every_word_a_row():
    assert get_string_id("okafor") in table_keys([["Okafor left"]], embed_rare_words=True)
