import random

import pytest
import spacy
from spacy.tokens import Doc

from spacy_lstm_crf.annotation import UNKNOWN
from spacy_lstm_crf.teaching.augmentation import name_of, swap_names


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
