import random

import pytest

from spacy_lstm_crf.evaluation.confidence import (
    expected_calibration_error,
    reliability_bins,
    threshold_curve,
)
from spacy_lstm_crf.evaluation.scores import Counts


def test_calibration_error_weighs_bins_by_size():
    outcomes = [
        (0.9, True),
        (1.0, True),
        (0.95, False),
        (0.25, True),
    ]
    expected = 3 / 4 * (0.95 - 2 / 3) + 1 / 4 * (1 - 0.25)
    assert expected_calibration_error(outcomes) == pytest.approx(expected)
    assert expected_calibration_error([*outcomes, (None, False)]) == pytest.approx(expected)


def test_no_probabilities_give_no_calibration_error():
    assert expected_calibration_error([(None, True)]) is None


def test_bins_hold_their_lower_edge_and_the_last_holds_one():
    bins = reliability_bins((step / 10, True) for step in range(11))
    assert [group["entities"] for group in bins] == [1] * 9 + [2]
    assert [group["low"] for group in bins[:-1]] == [group["mean_prob"] for group in bins[:-1]]


def test_true_probabilities_measure_as_calibrated_and_inflated_ones_do_not():
    rng = random.Random(0)
    true = [(prob, rng.random() < prob) for prob in (rng.random() for _ in range(20_000))]
    inflated = [(prob**0.5, correct) for prob, correct in true]
    assert expected_calibration_error(true) < 0.015
    assert expected_calibration_error(inflated) == pytest.approx(2 / 3 - 1 / 2, abs=0.01)


def test_threshold_keeps_equal_probabilities_and_entities_without_one():
    outcomes = [
        (0.9, True),
        (0.5, False),
        (0.2, True),
        (None, True),
    ]
    assert threshold_curve(outcomes, n_gold=5, thresholds=[0, 0.5, 0.6, 1]) == {
        0: Counts(3, 4, 5),
        0.5: Counts(2, 3, 5),
        0.6: Counts(2, 2, 5),
        1: Counts(1, 1, 5),
    }
