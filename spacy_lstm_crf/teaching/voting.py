"""Combining several sources' answers for one text by a vote, which needs no gold data."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy

from .protocol import UNKNOWN_LABEL, ScoredSpan


class Opinion(NamedTuple):
    """One source's answer for a text, in the student's labels.

    labels: The labels on which the source has a say.
    is_complete: Whether it votes against a span that it did not find, as in `Teacher`.
    """

    spans: Sequence[ScoredSpan]
    labels: frozenset[str]
    is_complete: bool = True


def vote(
    opinions: Sequence[Opinion], n_characters: int, min_prob: float | None
) -> list[ScoredSpan]:
    """Keep the spans that most of the sources which know their label have found.

    opinions: What each source says of a text that has `n_characters`.
    min_prob: A source abstains where its own entity is less likely than this, or where one of its
        candidates is likelier than `1 - min_prob`. With None, each votes for its best guess.

    Returns the winners, and spans with `UNKNOWN_LABEL` for all that was disputed or uncertain.
    """
    ballots = [_Ballot(opinion, n_characters, min_prob) for opinion in opinions]
    result = [_unknown(span) for ballot in ballots for span in ballot.uncertain]
    for start, end, label in sorted(set().union(*(ballot.entities for ballot in ballots))):
        votes = [ballot.cast(start, end, label) for ballot in ballots]
        n_for, n_against = votes.count(True), votes.count(False)
        span = ScoredSpan(start, end, label, n_for / (n_for + n_against))
        result.append(span if n_for > n_against else _unknown(span))
    return result


class _Ballot:
    def __init__(self, opinion: Opinion, n_characters: int, min_prob: float | None) -> None:
        self._opinion = opinion
        self.entities: set[tuple[int, int, str]] = set()
        self.uncertain: list[ScoredSpan] = []
        for span in opinion.spans:
            if span.label == UNKNOWN_LABEL:
                self.uncertain.append(span)
            elif span.label not in opinion.labels:
                continue
            elif not span.is_candidate and span.prob >= (min_prob or 0):
                self.entities.add(span[:3])
            elif min_prob and (not span.is_candidate or span.prob > 1 - min_prob):
                self.uncertain.append(span)
        self._in_entity = _covered(self.entities, n_characters)
        self._is_uncertain = _covered(self.uncertain, n_characters)

    def cast(self, start: int, end: int, label: str) -> bool | None:
        """True is a vote for the span, False is one against it, and None is an abstention."""
        if (start, end, label) in self.entities:
            return True
        if label not in self._opinion.labels:
            return None
        if self._in_entity[start:end].any():
            return False
        return (
            False if self._opinion.is_complete and not self._is_uncertain[start:end].any() else None
        )


def _covered(spans: Iterable[tuple], n_characters: int) -> numpy.ndarray:
    flags = numpy.zeros(n_characters, bool)
    for start, end, *_ in spans:
        flags[start:end] = True
    return flags


def _unknown(span: ScoredSpan) -> ScoredSpan:
    return ScoredSpan(span.start, span.end, UNKNOWN_LABEL)
