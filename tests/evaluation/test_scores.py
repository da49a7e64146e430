import math
import random
import re
from operator import attrgetter
from pathlib import Path

import numpy
import pytest
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example, biluo_to_iob, iob_to_biluo

from spacy_lstm_crf.evaluation.comparison import compare
from spacy_lstm_crf.evaluation.scores import Counts, bootstrap_intervals, count_by, total, total_by

from .util import VOCAB, compared, random_doc

CONLLEVAL = Path(__file__).parents[3] / "shared" / "corpora" / "formats" / "conlleval"


def by_label(comparisons):
    return total_by(count_by(one.gold, one.predicted, attrgetter("label")) for one in comparisons)


@pytest.mark.parametrize("unknown_rate", [0, 0.2, 0.7])
def test_scores_agree_with_spacy(unknown_rate):
    rng = random.Random(0)
    examples = []
    for _ in range(300):
        words = rng.choices(["a", "bb", "é", "😀"], k=rng.randrange(9))
        examples.append(Example(random_doc(rng, words), random_doc(rng, words, unknown_rate)))
    expected = get_ner_prf(examples)
    labels = by_label(compare(example.reference, example.predicted) for example in examples)
    overall = total(labels.values())
    assert 0 < overall.f1 < 1
    assert [overall.precision, overall.recall, overall.f1] == pytest.approx(
        [expected["ents_p"], expected["ents_r"], expected["ents_f"]]
    )
    assert labels.keys() == expected["ents_per_type"].keys()
    for label, counts in labels.items():
        ours = {"p": counts.precision, "r": counts.recall, "f": counts.f1}
        assert ours == pytest.approx(expected["ents_per_type"][label])


@pytest.mark.skipif(not CONLLEVAL.exists(), reason="needs conlleval's sample beside the checkout")
def test_scores_agree_with_conlleval():
    comparisons = []
    for sentence in (CONLLEVAL / "output.txt").read_text().strip().split("\n\n"):
        words, _, *sides = zip(*map(str.split, sentence.splitlines()), strict=True)
        docs = [Doc(VOCAB, list(words), ents=biluo_to_iob(iob_to_biluo(tags))) for tags in sides]
        comparisons.append(compare(*docs))
    labels = by_label(comparisons)
    overall = total(labels.values())
    assert overall == Counts(correct=371, predicted=539, gold=459)
    published = re.findall(
        r"precision: +([\d.]+)%; recall: +([\d.]+)%; FB1: +([\d.]+)",
        (CONLLEVAL / "result.txt").read_text(),
    )
    assert published == [
        tuple(f"{100 * score:.2f}" for score in (counts.precision, counts.recall, counts.f1))
        for counts in [overall, *(labels[label] for label in sorted(labels))]
    ]


def test_a_prediction_on_an_unknown_token_is_not_scored():
    comparison = compared("[Ada|PER] ?Byron met ?Bo in Rome", "[Ada Byron|PER] met Bo in [Rome|X]")
    assert comparison.counts == Counts(correct=0, predicted=1, gold=1)
    assert [entity.label for entity in comparison.unscored] == ["PER"]
    assert (comparison.n_tokens, comparison.n_unknown_tokens) == (6, 2)


def test_nothing_to_count_scores_zero():
    nothing = total([])
    assert (nothing.precision, nothing.recall, nothing.f1) == (0, 0, 0)


def test_interval_on_independent_entities_is_the_binomial_one():
    units = [Counts(1, 1, 1)] * 800 + [Counts(0, 0, 1)] * 200
    intervals = bootstrap_intervals(units)
    margin = 1.96 * math.sqrt(0.8 * 0.2 / 1000)
    assert intervals["recall"] == pytest.approx((0.8 - margin, 0.8 + margin), abs=0.002)
    assert intervals["precision"] == [1, 1]


def test_interval_agrees_with_drawing_units_one_by_one():
    rng = numpy.random.default_rng(1)
    units = [Counts(c, c + p, c + g) for c, p, g in rng.integers(0, 5, (60, 3)).tolist()]
    scores = [total(units[i] for i in rng.integers(0, 60, 60)).f1 for _ in range(2000)]
    intervals = bootstrap_intervals(units)
    assert intervals["f1"] == pytest.approx(numpy.quantile(scores, [0.025, 0.975]), abs=0.006)
    assert intervals == bootstrap_intervals(units[::-1])
