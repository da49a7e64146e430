"""Counts of the work done, which workers send back with their rows."""

from dataclasses import dataclass, field
from typing import ClassVar

from .drift import ProbSums


@dataclass
class Tally:
    MAX_ERRORS: ClassVar[int] = 100

    n_bytes: int = 0
    n_rows: int = 0
    n_ents: int = 0
    n_replaced: int = 0  # rows that came with a field named "ents"
    n_bad: int = 0
    errors: list[str] = field(default_factory=list)  # the first MAX_ERRORS
    detected: dict[str, str] = field(default_factory=dict)  # each way of reading, and its file
    probs: ProbSums = field(default_factory=dict)
    expected_probs: dict[str, float] = field(default_factory=dict)  # from the pipeline's meta

    def add(self, other: "Tally") -> None:
        self.n_bytes += other.n_bytes
        self.n_rows += other.n_rows
        self.n_ents += other.n_ents
        self.n_replaced += other.n_replaced
        self.n_bad += other.n_bad
        self.detected = other.detected | self.detected
        for label, (number, total) in other.probs.items():
            own_number, own_total = self.probs.get(label, (0, 0.0))
            self.probs[label] = own_number + number, own_total + total
        self.expected_probs |= other.expected_probs
        self.errors += other.errors[: self.MAX_ERRORS - len(self.errors)]
