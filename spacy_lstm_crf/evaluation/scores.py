"""Precision, recall and F1 by exact match, and how far they depend on the sample."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy

Key = TypeVar("Key", bound=Hashable)
LEVEL = 0.95
_RESAMPLES = 2000


@dataclass(frozen=True, order=True)
class Entity:
    """A labelled stretch of characters. Two are equal when their offsets and labels are."""

    start: int
    end: int
    label: str
    prob: float | None = field(default=None, compare=False)


class Counts(NamedTuple):
    """Numbers of entities. A score with nothing to divide by is 0, as in spaCy and conlleval."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.predicted + self.gold) if self.correct else 0.0

    def to_json(self) -> dict[str, float]:
        """The three scores and the three counts."""
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **self._asdict()}


def count(gold: Iterable[Entity], predicted: Iterable[Entity]) -> Counts:
    """Count the entities of one text. A correct one has the gold offsets and label."""
    wanted, found = set(gold), set(predicted)
    return Counts(len(wanted & found), len(found), len(wanted))


def count_by(
    gold: Iterable[Entity], predicted: Iterable[Entity], key: Callable[[Entity], Key]
) -> dict[Key, Counts]:
    """Count the entities of one text in groups, such as by label."""
    groups: dict[Key, tuple[list[Entity], list[Entity]]] = defaultdict(lambda: ([], []))
    for side, entities in enumerate((gold, predicted)):
        for entity in entities:
            groups[key(entity)][side].append(entity)
    return {name: count(*sides) for name, sides in groups.items()}


def total(counts: Iterable[Counts]) -> Counts:
    """Add up counts, which gives micro-averaged scores."""
    return Counts(*map(sum, zip(*counts, strict=True)))


def total_by(groups: Iterable[dict[Key, Counts]]) -> dict[Key, Counts]:
    """Add up what `count_by` gave for several texts."""
    parts: dict[Key, list[Counts]] = defaultdict(list)
    for group in groups:
        for name, counts in group.items():
            parts[name].append(counts)
    return {name: total(counts) for name, counts in parts.items()}


def bootstrap_intervals(units: Sequence[Counts]) -> dict[str, list[float]]:
    """Give percentile intervals on the total's "precision", "recall" and "f1".

    `units` has the counts of each document or sentence. They are drawn with replacement.
    """
    totals = [Counts(*row) for row in _resampled_sums(units)]
    return {
        name: _percentile_interval([getattr(counts, name) for counts in totals], LEVEL)
        for name in ("precision", "recall", "f1")
    }


def paired_f1_interval(
    new: Sequence[Counts], old: Sequence[Counts], *, level: float = LEVEL
) -> list[float]:
    """Give a percentile interval on the F1 of `new` minus that of `old`.

    Both have the counts of the same documents or sentences. Each sample draws the same ones for
    both models, so that the difficulty of the sample cancels out.
    """
    pairs = [(*after, *before) for after, before in zip(new, old, strict=True)]
    sums = _resampled_sums(pairs)
    return _percentile_interval([Counts(*row[:3]).f1 - Counts(*row[3:]).f1 for row in sums], level)


def _resampled_sums(units: Sequence[tuple[int, ...]]) -> list[list[int]]:
    # Most units share their counts with others, so draw how often each distinct row comes up.
    rows, repeats = numpy.unique(numpy.array(units), axis=0, return_counts=True)
    draws = numpy.random.default_rng(0).multinomial(len(units), repeats / len(units), _RESAMPLES)
    return (draws @ rows).tolist()


def _percentile_interval(values: Sequence[float], level: float) -> list[float]:
    return numpy.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist()
