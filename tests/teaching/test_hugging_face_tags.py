import numpy
import pytest
import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.crf.lattice import Lattice
from spacy_lstm_crf.crf.tags import tag_set
from spacy_lstm_crf.teaching.huggingface.tags import (
    biluo_scores,
    fit_adjacency_penalty,
    standard_tags,
    visible_words,
)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("B-A I-A B-A O B-B", [(0, 2, 0), (2, 3, 0), (4, 5, 1)]),
        ("I-A I-A B-A O I-B", [(0, 2, 0), (2, 3, 0), (4, 5, 1)]),
        ("B-A E-A S-A O S-B", [(0, 2, 0), (2, 3, 0), (4, 5, 1)]),
        ("A A B O B", [(0, 2, 0), (2, 3, 1), (4, 5, 1)]),
    ],
)
def test_every_scheme_is_read(written, expected):
    names = sorted(set(written.split()))
    probs = numpy.array([[0.9 if n == tag else 0.02 for n in names] for tag in written.split()])
    scores, tags = biluo_scores(probs, names, strict=False), tag_set(2)
    free = numpy.zeros((10, 10), "float32"), numpy.ones(scores.shape, bool), numpy.array([0, 5])
    assert list(zip(*tags.read(Lattice(scores, *free).best_tags(0.0)), strict=True)) == expected


def test_headlines_are_respelled_and_abbreviations_are_not():
    doc = spacy.blank("en")("MCCOY JOINS IBM IN PARIS\nMcCoy left the BRCA1 and APC lab in Lyon")
    places, words, _ = visible_words(doc)
    assert " ".join(words) == "McCoy Joins IBM in Paris McCoy left the BRCA1 and APC lab in Lyon"
    assert 5 not in places


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("O,B-PER,I-PER,B-NON_PROFIT,OTHER", "O,B-PER,I-PER,B-NON_PROFIT,I-OTHER"),
        ("0,PER-B,PER-I", "O,B-PER,I-PER"),
        ("B,I,O", "B-ENTITY,I-ENTITY,O"),
        ("o,b-per,i-per", "O,B-per,I-per"),
        ("[PAD],O,B_A,E_A,X", "O,O,B-A,E-A,O"),
        ("O,NAME,E-MAIL", "O,I-NAME,I-E-MAIL"),
        ("Other,B-A", "O,B-A"),
        ("No Disease,Disease,Disease Continuation", "O,B-Disease,I-Disease"),
    ],
)
def test_a_ready_taggers_tags_are_standardised(written, expected):
    assert standard_tags(written.split(",")) == expected.split(",")


@pytest.mark.parametrize(
    "tags, expected",
    [("B-A I-A O O", 2 * numpy.log(26)), ("B-A B-A O O", 0.0), ("B-A O O B-A", 2 * numpy.log(101))],
)
def test_the_penalty_is_for_adjacent_entities_that_the_labels_lack(tags, expected):
    vocab, starts = spacy.blank("en").vocab, [True, False, False, False] * 100
    doc = Doc(vocab, ["a"] * 400, ents=tags.split() * 100, sent_starts=starts)
    assert fit_adjacency_penalty([doc]) == pytest.approx(expected, abs=0.01)
