"""`BatchTagger` gives the same rows whether or not it makes Docs."""

import pickle

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.language import Language

from spacy_lstm_crf.bulk import BatchTagger
from spacy_lstm_crf.bulk.without_docs import can_skip_docs
from spacy_lstm_crf.pipeline import Rule, add_rules

from .. import toy
from ..release.test_promises import HERE

RULES = [
    Rule("EMAIL", builtin="email"),
    Rule("PHONE", builtin="phone"),
    Rule("PERSON", regex="vo|York Ci"),
    Rule("PART", regex="is|b|on to"),
]
TEXTS = [
    *toy.TEXTS,
    "",
    " \n",
    "  Ivo can't see (New York City):  it's in\nLisbon:) ) Jose\u0301's not. ",
    "Maria Okafor met Ivo in Lisbon, and then " * 200,
    "Ivo went to New York. Lisbon",
    "Maria\xa0Okafor met\u2000Ivo in\u202fLisbon",
    "Mail:ivo@example.com,(212)\xa0555-0123 or \u200bIvo",
]


@Language.component("test_needs_docs")
def needs_docs(doc):
    return doc


def with_and_without_docs(nlp):
    other = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    other.add_pipe("test_needs_docs")
    assert can_skip_docs(nlp) and not can_skip_docs(other)
    return BatchTagger(other), BatchTagger(nlp)


@pytest.mark.parametrize(
    "kind",
    ["flat", "no probabilities", "nested", "terms", "spanning case", "rules", "nested rules"],
)
def test_rows_are_the_same(kind, unsure, nested_once):
    nlp = toy.copy(nested_once if "nested" in kind else unsure)
    if "rules" in kind:
        add_rules(nlp, RULES)
    if kind == "terms":
        nlp = spacy.load(HERE / "pipelines" / "format-2-terms")
        terms = nlp.pipeline[0][1]._term_features
        terms.terms = type(terms.terms)(terms.terms.labels, terms.terms.entries, terms.terms.bounds)
    if kind == "no probabilities":
        nlp._pipe_configs["lstm_crf_ner"]["probabilities"] = False
        nlp = toy.copy(nlp)
    if kind == "spanning case":
        nlp.tokenizer.add_special_case("New York.", [{"ORTH": "New York."}])
    plain, fast = with_and_without_docs(nlp)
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


@pytest.fixture(scope="module", params=["with a model", "alone"])
def taggers_with_rules(request, unsure):
    nlp = spacy.blank("en") if request.param == "alone" else toy.copy(unsure)
    add_rules(nlp, RULES)
    return with_and_without_docs(nlp)


PIECES = st.sampled_from([*" \n.,b", " ", "Ivo", "Lisbon", " today", "a@b.co", "212 555 0123"])


@given(texts=st.lists(st.lists(PIECES, max_size=12).map("".join), max_size=5))
def test_matches_split_the_same_tokens(taggers_with_rules, texts):
    plain, fast = taggers_with_rules
    texts = [text and f"Ivo {text}" for text in texts]
    assert fast(texts) == plain(texts)


def test_no_word_is_left_in_the_vocabulary(trained):
    add_rules(trained, RULES)
    assert BatchTagger(trained)(["We met Ivo in Zwolle today."])[0]["ents"]
    assert "Zwolle" not in trained.vocab.strings


def test_other_pipelines_make_docs(trained):
    assert can_skip_docs(trained)
    trained.add_pipe("sentencizer", first=True)
    assert not can_skip_docs(trained)
    trained.disable_pipe("sentencizer")
    assert can_skip_docs(trained)
    trained.tokenizer = lambda text: spacy.tokens.Doc(trained.vocab, text.split())
    assert not can_skip_docs(trained)
