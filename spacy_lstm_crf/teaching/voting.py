"""Combining several sources' answers for one text by a vote, which needs no gold data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy

from .protocol import UNKNOWN_LABEL, ScoredSpan

_Entity = tuple[int, int, str]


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
    ballots = [_by_certainty(opinion, min_prob) for opinion in opinions]
    votes_for = Counter(entity for entities, _ in ballots for entity in entities)
    votes_against: Counter[_Entity] = Counter()
    result = []
    for opinion, (entities, uncertain) in zip(opinions, ballots, strict=True):
        result += [ScoredSpan(span.start, span.end, UNKNOWN_LABEL) for span in uncertain]
        in_entity, is_unsure = _covered(entities, n_characters), _covered(uncertain, n_characters)
        for start, end, label in votes_for.keys() - entities:
            is_outside = opinion.is_complete and not is_unsure[start:end].any()
            if label in opinion.labels and (is_outside or in_entity[start:end].any()):
                votes_against[start, end, label] += 1
    for (start, end, label), n_for in sorted(votes_for.items()):
        share = n_for / (n_for + votes_against[start, end, label])
        result.append(ScoredSpan(start, end, label if share > 0.5 else UNKNOWN_LABEL, share))
    return result


def _by_certainty(
    opinion: Opinion, min_prob: float | None
) -> tuple[set[_Entity], list[ScoredSpan]]:
    """The entities that the source votes for, and the spans on which it abstains."""
    entities, uncertain = set(), [span for span in opinion.spans if span.label == UNKNOWN_LABEL]
    for span in (span for span in opinion.spans if span.label in opinion.labels):
        if not span.is_candidate and span.prob >= (min_prob or 0):
            entities.add(span[:3])
        elif min_prob and (not span.is_candidate or span.prob > 1 - min_prob):
            uncertain.append(span)
    return entities, uncertain


def _covered(spans: Iterable[tuple], n_characters: int) -> numpy.ndarray:
    flags = numpy.zeros(n_characters, bool)
    for start, end, *_ in spans:
        flags[start:end] = True
    return flags
