"""How well probabilities tell right predictions from wrong ones."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from .scores import Counts

THRESHOLDS = (*(step / 100 for step in range(100)), 0.995, 0.999)
_N_BINS = 10

# A predicted entity's probability, if it has one, and whether it was right.
Prediction = tuple[float | None, bool]


def reliability_bins(outcomes: Iterable[Prediction]) -> list[dict[str, float]]:
    """Describe each bin `low <= prob < high` that has predictions. The last also holds 1."""
    members = defaultdict(list)
    for prob, correct in outcomes:
        if prob is not None:
            members[min(int(prob * _N_BINS), _N_BINS - 1)].append((prob, correct))
    return [
        {
            "low": index / _N_BINS,
            "high": (index + 1) / _N_BINS,
            "entities": len(pairs),
            "mean_prob": fmean(prob for prob, _ in pairs),
            "precision": fmean(correct for _, correct in pairs),
        }
        for index, pairs in sorted(members.items())
    ]


def expected_calibration_error(outcomes: Iterable[Prediction]) -> float | None:
    """Give the gap between mean probability and precision, averaged over bins by their size.

    Predictions without a probability are left out. If that is all of them, give None.
    """
    bins = reliability_bins(outcomes)
    gaps = sum(row["entities"] * abs(row["mean_prob"] - row["precision"]) for row in bins)
    return gaps / sum(row["entities"] for row in bins) if bins else None


def threshold_curve(
    outcomes: Iterable[Prediction], n_gold: int, thresholds: Iterable[float] = THRESHOLDS
) -> dict[float, Counts]:
    """Give the counts that remain when predictions below each threshold are dropped.

    A prediction without a probability, such as a rule's, is never dropped.
    """
    ranked = sorted((float("inf") if prob is None else prob, correct) for prob, correct in outcomes)
    every = [prob for prob, _ in ranked]
    right = [prob for prob, correct in ranked if correct]
    return {
        threshold: Counts(
            correct=len(right) - bisect_left(right, threshold),
            predicted=len(every) - bisect_left(every, threshold),
            gold=n_gold,
        )
        for threshold in thresholds
    }
