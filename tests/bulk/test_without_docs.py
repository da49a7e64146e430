"""`BatchTagger` gives the same rows whether or not it makes Docs."""

import pickle

import pytest
import spacy

from spacy_lstm_crf.bulk import BatchTagger, findings
from spacy_lstm_crf.bulk.without_docs import can_skip_docs

from .. import toy
from ..release.test_promises import HERE

TEXTS = [
    *toy.TEXTS,
    "",
    " \n",
    "  Ivo can't see (New York City):  it's in\nLisbon:) ) Jose\u0301's not. ",
    "Maria Okafor met Ivo in Lisbon, and then " * 200,
    "Ivo went to New York. Lisbon",
    "Maria\xa0Okafor met\u2000Ivo in\u202fLisbon",
]


def with_and_without_docs(folder, monkeypatch):
    fast = BatchTagger(folder)
    assert can_skip_docs(fast._nlp)
    monkeypatch.setattr(findings, "can_skip_docs", lambda nlp: False)
    return BatchTagger(folder), fast


@pytest.mark.parametrize("kind", ["flat", "no probabilities", "nested", "terms", "spanning case"])
def test_rows_are_the_same(kind, unsure, nested_once, tmp_path, monkeypatch):
    nlp = toy.copy(nested_once if kind == "nested" else unsure)
    if kind == "terms":
        nlp = spacy.load(HERE / "pipelines" / "format-2-terms")
        terms = nlp.pipeline[0][1]._term_features
        terms.terms = type(terms.terms)(terms.terms.labels, terms.terms.entries, terms.terms.bounds)
    if kind == "no probabilities":
        nlp._pipe_configs["lstm_crf_ner"]["probabilities"] = False
    if kind == "spanning case":
        nlp.tokenizer.add_special_case("New York.", [{"ORTH": "New York."}])
    nlp.to_disk(tmp_path)
    plain, fast = with_and_without_docs(tmp_path, monkeypatch)
    assert any(row["ents"] for row in plain(TEXTS, recall_bias=3))
    for options in (
        {},
        {"recall_bias": 3},
        {"min_prob": 0.7, "recall_bias": 3},
        {"redact": "label"},
    ):
        assert fast(TEXTS, **options) == plain(TEXTS, **options)
    assert fast([""]) == plain([""])
    assert pickle.loads(pickle.dumps(fast))(TEXTS) == plain(TEXTS)


def test_no_word_is_left_in_the_vocabulary(trained, tmp_path):
    trained.to_disk(tmp_path)
    tag = BatchTagger(tmp_path)
    assert tag(["We met Ivo in Zwolle today."])[0]["ents"]
    assert "Zwolle" not in tag._nlp.vocab.strings


def test_other_pipelines_make_docs(trained):
    assert can_skip_docs(trained)
    trained.add_pipe("sentencizer", first=True)
    assert not can_skip_docs(trained)
    trained.disable_pipe("sentencizer")
    assert can_skip_docs(trained)
    trained.tokenizer = lambda text: spacy.tokens.Doc(trained.vocab, text.split())
    assert not can_skip_docs(trained)
