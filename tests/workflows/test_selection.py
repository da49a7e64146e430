import gc
import random

import pytest

from spacy_lstm_crf.corpus.repeats import NearDuplicates
from spacy_lstm_crf.workflows.selection import Doubted, choose, find_doubts

from .. import toy


def chosen(pool, n, excluded=()):
    known = NearDuplicates()
    for text in excluded:
        known.add(text)
    return [one.text for one in choose(pool, n, known)]


def test_doubt_comes_from_the_span_probabilities_and_the_length(unsure):
    text = toy.TEXTS[1]
    one, refused = find_doubts(unsure, [text, "!" * 3000])
    doc = unsure.make_doc(text)
    pairs = unsure.get_pipe("lstm_crf_ner").span_probs(doc, min_prob=0.02)
    assert pairs and refused is None
    expected = sum(prob * (1 - prob) for _, prob in pairs) / (len(doc) + 8)
    assert sum(one.doubts.values()) == pytest.approx(expected)


def test_a_name_that_is_chosen_counts_for_less():
    pool = [Doubted("a", {"Ann": 1.0}), Doubted("b", {"Ann": 0.9}), Doubted("c", {"Bo": 0.5})]
    assert chosen(pool, 3) == ["a", "c", "b"]


def test_near_duplicates_and_excluded_texts_are_passed_over():
    start = "the quick brown fox jumps over the lazy"
    texts = [f"{start} dog", f"{start.upper()} cat!", "one two three four five six", "other words"]
    pool = [Doubted(text, {text: 1 / (1 + place)}) for place, text in enumerate(texts)]
    assert chosen(pool, 9, ["So: one two three four five six."]) == [texts[0], texts[3]]


def test_a_long_stream_gives_its_best_while_few_are_held():
    worths = random.Random(0).sample(range(5000), 5000)
    held = []

    def stream():
        for place, worth in enumerate(worths):
            yield Doubted("one flood of copies", {"copy": 1e6})
            yield Doubted(f"t{worth}", {f"name{worth}": worth})
            if place % 2000 == 1999:
                held.append(sum(type(each) is Doubted for each in gc.get_objects()))

    assert chosen(stream(), 4) == ["one flood of copies", "t4999", "t4998", "t4997"]
    assert max(held) < 300
