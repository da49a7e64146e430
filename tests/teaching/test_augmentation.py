import random

import numpy
import pytest
import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.annotation import UNKNOWN
from spacy_lstm_crf.teaching.augmentation import name_of, nearest_words, swap_names, vary_texts


@pytest.fixture
def nlp():
    return spacy.blank("en")


def tagged(nlp, line):
    words, tags = zip(*(token.split("/") for token in line.split()), strict=True)
    return Doc(nlp.vocab, words=list(words), ents=[tag or None for tag in tags])


def test_all_mentions_of_a_name_get_the_same_new_one_in_their_own_case(nlp):
    doc = tagged(nlp, "HELSINKI/B-LOC rain/ hits/O Helsinki/B-LOC and/O Ann/B-PER")
    swapped = swap_names(doc, {"LOC": [name_of(nlp("Cape Town"))]}, 1.0, random.Random(0))
    assert [(ent.text, ent.label_) for ent in swapped.ents] == [
        ("CAPE TOWN", "LOC"),
        ("Cape Town", "LOC"),
        ("Ann", "PER"),
    ]
    assert [token.text for token in swapped if token.ent_iob == UNKNOWN] == ["rain"]


def test_the_nearest_words_are_those_of_a_plain_search(nlp, monkeypatch):
    monkeypatch.setattr("spacy_lstm_crf.teaching.augmentation._N_NEIGHBOURS", 3)
    words = [first + second for first in "bdklm" for second in "aeiou"]
    for word, vector in zip(words, numpy.random.default_rng(0).normal(size=(25, 6)), strict=True):
        nlp.vocab.set_vector(word, vector)
    found = nearest_words(["ba", "Ke", "MU", "unknown"], nlp.vocab)
    assert set(found) == {"ba", "Ke", "MU"}
    for word, recase in [("ba", str.lower), ("Ke", str.title), ("MU", str.upper)]:
        own = nlp.vocab[word.lower()]
        ranked = sorted(words, key=lambda other, own=own: -own.similarity(nlp.vocab[other]))
        assert set(found[word]) == set(map(recase, ranked[1:4]))


def test_without_vectors_only_the_names_vary(nlp):
    docs = [tagged(nlp, "Ann/B-PER left/O"), tagged(nlp, "Bob/B-PER came/O")]
    texts = list(vary_texts(docs, nlp.vocab, 30))
    assert len(texts) == 60 and texts == list(vary_texts(docs, nlp.vocab, 30))
    assert set(texts) == {"Ann left", "Bob left", "Ann came", "Bob came"}
