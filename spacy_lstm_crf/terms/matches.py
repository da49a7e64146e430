"""A term list's matches in a text, with overlaps and abbreviations resolved."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy
from spacy.tokens import Doc

from ..models.term_list import TermList

_LONGEST_ABBREVIATION = 8


class Match(NamedTuple):
    start: int
    end: int
    label: str | None  # None if the match is ambiguous.
    is_abbreviation: bool = False


def match_docs(docs: Sequence[Doc], terms: TermList) -> list[list[Match]]:
    """Each doc's longest matches. Those that cross or have two labels merge, with no label."""
    found = terms.find(docs)
    is_kept = ~found.is_lowered
    for label in range(len(terms.labels)):
        # If most of a label's terms have a capital in the text, they are proper names, and a match
        # in lower case ("gap" for "Gap") does not count. Otherwise it does.
        own = (found.labels == label) & ~found.is_abbreviation
        numbers = numpy.unique(found.terms[own], return_inverse=True)[1]
        is_mostly_lower = numpy.bincount(numbers, found.is_lower[own] - 0.5) > 0
        is_kept[own] |= 2 * is_mostly_lower.sum() > len(is_mostly_lower)
    bounds = numpy.cumsum([0, *map(len, docs)])
    by_doc: list[list[Match]] = [[] for _ in docs]
    places = bounds.searchsorted(found.starts, side="right") - 1
    columns = places, found.starts - bounds[places], found.ends - bounds[places], found.labels
    for place, start, end, label, is_abbreviation in zip(
        *(column[is_kept].tolist() for column in (*columns, found.is_abbreviation)), strict=True
    ):
        own, match = by_doc[place], Match(start, end, terms.labels[label], is_abbreviation)
        if not own or start >= own[-1].end:
            own.append(match)
        elif end > own[-1].end or (match[:2] == own[-1][:2] and match.label != own[-1].label):
            own[-1] = Match(own[-1].start, end, None)
    return by_doc


def with_abbreviations(doc: Doc, matches: list[Match]) -> list[Match]:
    """Revise the matches by the abbreviations that the text defines, as in "cystic fibrosis (CF)".

    Such an abbreviation takes the label of the match before its brackets, throughout the doc. A
    listed abbreviation that the text defines as something else loses its label.
    """
    defined = _definitions(doc, matches)
    kept = []
    for match in matches:
        is_other = defined.get(doc[match.start : match.end].text, match.label) != match.label
        kept.append(match._replace(label=None) if match.is_abbreviation and is_other else match)
    taken = {place for match in kept for place in range(match.start, match.end)}
    kept += [
        Match(token.i, token.i + 1, defined[token.text], True)
        for token in (doc if defined else ())
        if defined.get(token.text) and token.i not in taken
    ]
    return sorted(kept, key=lambda match: match.start)


def _definitions(doc: Doc, matches: list[Match]) -> dict[str, str | None]:
    """For each abbreviation in brackets, the label of the match before it, if there is one."""
    before = {match.end: match for match in matches if not match.is_abbreviation}
    labels = {}
    for token in doc[2:-1]:
        short = token.text
        if token.nbor(-1).text != "(" or token.nbor().text not in ");," or short.islower():
            continue
        if 2 <= len(short) <= _LONGEST_ABBREVIATION and short[0].isalpha():
            match = before.get(token.i - 1)
            long = doc[max(0, match.start - len(short)) : match.end] if match else ()
            fits = any(word.lower_[0] == short[0].lower() for word in long)
            labels[short] = match.label if match and fits else None
    return labels
