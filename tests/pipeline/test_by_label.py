import pytest
import spacy

from spacy_lstm_crf.errors import InputError
from spacy_lstm_crf.pipeline.by_label import read_by_label

from .. import toy


@pytest.mark.parametrize(
    "setting, expected",
    [
        (0.5, {"*": 0.5}),
        ("1e-3", {"*": 0.001}),
        ("PER=0.2, ORG = .6", {"PER": 0.2, "ORG": 0.6}),
        ("0.9,PER=0", {"*": 0.9, "PER": 0}),
        ("City, town=1,a=b=0.5", {"City, town": 1, "a=b": 0.5}),
        ({"PER": 1}, {"PER": 1}),
    ],
)
def test_forms(setting, expected):
    assert read_by_label("min_prob", setting) == expected


@pytest.mark.parametrize(
    "setting", ["", "PER", "PER:0.2", "PER=0,1", "A=1,A=0", "nan", 2, {"PER": None}, [0.5]]
)
def test_a_wrong_value_is_refused_by_name(setting):
    with pytest.raises(InputError, match="min_prob"):
        read_by_label("min_prob", setting)


@pytest.mark.parametrize("name, value", [("min_prob", 1), ("recall_bias", -1000)])
def test_only_the_named_label_changes(trained, nested_once, name, value):
    setattr(trained.get_pipe("lstm_crf_ner"), name, {"PERSON": value})
    assert [ent.label_ for ent in trained(toy.TEXTS[0]).ents] == ["GEO-POL"]
    nested = toy.copy(nested_once)
    setattr(nested.get_pipe("lstm_crf_spans"), name, f"ORG={value}")
    doc = nested(toy.NESTED[0][0])
    assert [span.label_ for span in doc.spans["sc"]] == ["GEO", "PERSON"]


def test_a_misspelt_label_is_refused(trained):
    trained.get_pipe("lstm_crf_ner").min_prob = {"PER": 0.5}
    with pytest.raises(InputError, match="'PER'.*GEO-POL, PERSON"):
        trained("Ivo")


def test_values_by_label_are_saved_in_the_config(tmp_path):
    nlp = toy.train(toy.blank(min_prob={"PERSON": 0.3}, recall_bias="GEO-POL=2"), updates=1)
    nlp.to_disk(tmp_path)
    config = {"components.lstm_crf_ner.token_threshold": "PERSON=0.01"}
    settings = spacy.load(tmp_path, config=config).get_pipe("lstm_crf_ner").decoding_settings()
    assert settings == ({"PERSON": 0.3}, {"GEO-POL": 2}, {"PERSON": 0.01})


def test_token_threshold_respects_presets_and_whitespace(unsure):
    nlp = toy.copy(unsure)
    nlp.get_pipe("lstm_crf_ner").token_threshold = 1e-9
    doc = nlp.make_doc("  We met \n Ivo today \n")
    doc.set_ents([spacy.tokens.Span(doc, 1, 2, "OTHER")], blocked=[doc[2:3]], default="missing")
    labels = [token.ent_type_ for token in nlp(doc)]
    assert labels[:4] == ["", "OTHER", "", ""] and all(labels[4:6]) and not labels[6]
