"""Counts of the work done, which workers send back with their rows, and what they tell the user."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..sources.messages import count, quote
from .drift import ProbSums, drift_warnings

MAX_ERRORS, MAX_FIELDS = 100, 100


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)  # bytes, rows, bad, ents and replaced
    errors: list[str] = field(default_factory=list)  # the first MAX_ERRORS
    detected: dict[str, str] = field(default_factory=dict)  # each way of reading, and its file
    fields: set[str] = field(default_factory=set)  # the names of those kept in redaction
    left_out: set[str] = field(default_factory=set)  # the others, up to about MAX_FIELDS
    probs: ProbSums = field(default_factory=dict)
    expected_probs: dict[str, float] = field(default_factory=dict)  # from the pipeline's meta

    def add(self, other: "Tally") -> list[str]:
        """Count `other` in, and return what is new in it to tell the user."""
        ways = {way: file for way, file in other.detected.items() if way not in self.detected}
        errors = other.errors[: MAX_ERRORS - len(self.errors)]
        self.counts += other.counts
        self.errors += errors
        self.detected |= ways
        self.fields |= other.fields
        if len(self.left_out) <= MAX_FIELDS:
            self.left_out |= other.left_out
        for label, (number, total) in other.probs.items():
            own_number, own_total = self.probs.get(label, (0, 0.0))
            self.probs[label] = own_number + number, own_total + total
        self.expected_probs |= other.expected_probs
        return [f"Reading {file} as {way}" for way, file in ways.items()] + errors

    def summary(self) -> Iterator[str]:
        """The lines that end a run."""
        n_bad, n_replaced = self.counts["bad"], self.counts["replaced"]
        rows = count(self.counts["rows"] - n_bad, "row")
        yield f"Tagged {rows} and found {count(self.counts['ents'], 'entity')}."
        yield from drift_warnings(self.probs, self.expected_probs)
        if n_replaced:
            yield f'Replaced the "ents" that {count(n_replaced, "row")} already had.'
        if n_bad:
            shown = f" The first {MAX_ERRORS} are above." if n_bad > MAX_ERRORS else ""
            yield f'Kept {count(n_bad, "bad row")} with an "error" field.{shown}'
        if self.left_out:
            names = ", ".join(map(quote, sorted(self.left_out)[:MAX_FIELDS]))
            others = " and others" if len(self.left_out) > MAX_FIELDS else ""
            yield f"Left out these fields, which --keep would copy unredacted: {names}{others}."
