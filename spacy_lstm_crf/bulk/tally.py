"""Counts of the work done, which workers send back with their rows, and what they tell the user."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..sources.messages import count, quote
from .drift import ProbSums, drift_warnings

MAX_SHOWN = 100  # The user is told of no more bad rows, or of fields left out, than this.


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)  # of bytes, rows, bad rows and ents
    errors: list[str] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)  # Only a topic's first note is shown.
    left_out: set[str] = field(default_factory=set)  # the fields that redaction has dropped
    probs: ProbSums = field(default_factory=dict)
    expected_probs: dict[str, float] = field(default_factory=dict)  # from the pipeline's meta

    def add(self, other: "Tally") -> list[str]:
        """Count `other` in, and return what is new in it to tell the user."""
        notes = {topic: note for topic, note in other.notes.items() if topic not in self.notes}
        errors = other.errors[: MAX_SHOWN - len(self.errors)]
        self.counts += other.counts
        self.errors += errors
        self.notes |= notes
        self.left_out = set(sorted(self.left_out | other.left_out)[:MAX_SHOWN])
        for label, (number, total) in other.probs.items():
            own_number, own_total = self.probs.get(label, (0, 0.0))
            self.probs[label] = own_number + number, own_total + total
        self.expected_probs |= other.expected_probs
        return [*notes.values(), *errors]

    def summary(self) -> Iterator[str]:
        """The lines that end a run."""
        rows = count(self.counts["rows"] - self.counts["bad"], "row")
        yield f"Tagged {rows} and found {count(self.counts['ents'], 'entity')}."
        yield from drift_warnings(self.probs, self.expected_probs)
        if self.counts["bad"]:
            yield f'Kept {count(self.counts["bad"], "bad row")} with an "error" field.'
        if self.left_out:
            names = ", ".join(map(quote, sorted(self.left_out)))
            yield f"Left out these fields, which --keep would copy unredacted: {names}."
