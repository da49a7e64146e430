import gc
import random

import pytest

from spacy_lstm_crf.corpus.repeats import NearDuplicates
from spacy_lstm_crf.workflows.suggest.selection import Candidate, choose, rate_texts

from ... import toy


def chosen(pool, n, excluded=()):
    known = NearDuplicates()
    for text in excluded:
        known.add(text)
    return [one.text for one in choose(pool, n, known)]


def test_uncertainty_comes_from_the_span_probabilities_and_the_length(unsure):
    text = toy.TEXTS[1]
    (one,) = rate_texts(unsure, [(text, {}), ("!" * 3000, {})])
    doc = unsure.make_doc(text)
    pairs = unsure.get_pipe("lstm_crf_ner").span_probs(doc, min_prob=0.02)
    assert pairs
    expected = sum(prob * (1 - prob) for _, prob in pairs) / (len(doc) + 8)
    assert sum(one.uncertainty.values()) == pytest.approx(expected)


def test_a_name_that_is_chosen_counts_for_less():
    pool = [Candidate("a", {"Ann": 1.0}), Candidate("b", {"Ann": 0.9}), Candidate("c", {"Bo": 0.5})]
    assert chosen(pool, 3) == ["a", "c", "b"]


def test_near_duplicates_and_excluded_texts_are_passed_over():
    start = "the quick brown fox jumps over the lazy"
    texts = [f"{start} dog", f"{start.upper()} cat!", "one two three four five six", "other words"]
    pool = [Candidate(text, {text: 1 / (1 + place)}) for place, text in enumerate(texts)]
    assert chosen(pool, 9, ["So: one two three four five six."]) == [texts[0], texts[3]]


def test_a_long_stream_gives_its_best_while_few_are_held():
    worths = random.Random(0).sample(range(5000), 5000)
    held = []

    def stream():
        for place, worth in enumerate(worths):
            yield Candidate("one flood of copies", {"copy": 1e6})
            yield Candidate(f"t{worth}", {f"name{worth}": worth})
            if place % 2000 == 1999:
                held.append(sum(type(each) is Candidate for each in gc.get_objects()))

    assert chosen(stream(), 4) == ["one flood of copies", "t4999", "t4998", "t4997"]
    assert max(held) < 1000


def test_disagreement_comes_first_and_is_varied_too():
    pool = [
        Candidate("unsure", {"Cy": 9.0}),
        Candidate("a", {"Ann": 0.0}, disagreement=1.0),
        Candidate("b", {"Ann": 0.1}, disagreement=0.9),
        Candidate("c", {}, disagreement=0.5),
    ]
    filler = [Candidate(f"t{number}", {f"name{number}": 1.0}) for number in range(900)]
    assert chosen([*filler, *pool], 4) == ["a", "c", "b", "unsure"]
