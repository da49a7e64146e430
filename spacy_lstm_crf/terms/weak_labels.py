"""Turn dictionary matches into weak labels.

If every unmatched token were `O`, a model would learn to miss all that the list lacks. If every one
were masked from the loss, it would call everything an entity. So a match is extended with modifiers
that are common in the list ("chronic"), and only unmatched words that look like terms are masked.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy
from spacy.tokens import Doc, Span

from ..models.term_list import TermList, spell

# A word is a modifier if it turns this many terms into other terms.
_LEAST_MODIFIED = 3
# A word in this many terms, and this share of them, is a kind of name, as "syndrome" or "Inc" is.
_LEAST_GENERIC, _GENERIC_SHARE = 20, 0.015


class TermMatch(NamedTuple):
    """A term in one doc, between two token offsets."""

    start: int
    end: int
    label: str | None  # None if the match is ambiguous.
    is_abbreviation: bool = False


class Wording(NamedTuple):
    """The kinds of word in one label's terms, each normalised by `spell`."""

    modifiers: set[bytes]
    generic: set[bytes]
    typical: set[bytes]  # These are commoner among the terms than in the text.


def find_wordings(texts: Mapping[str, Sequence[str]], docs: Iterable[Doc]) -> dict[str, Wording]:
    """The `Wording` of each label's terms, which are `texts`. `docs` are a sample of raw text."""
    seen: Counter[bytes] = Counter()
    for word, number in Counter(token.text for doc in docs for token in doc).items():
        seen[spell(word).strip()] += number
    wordings: dict[str, Wording] = defaultdict(lambda: Wording(set(), set(), set()))
    for label, terms in texts.items():
        spelled = {tuple(spell(term).split()) for term in terms}
        counts = Counter(word for words in spelled for word in words)
        firsts = Counter(words[0] for words in spelled if words[1:] in spelled)
        least_generic = max(_LEAST_GENERIC, _GENERIC_SHARE * len(spelled))
        scale = seen.total() / max(1, counts.total())
        wordings[label] = Wording(
            modifiers={word for word, number in firsts.items() if number >= _LEAST_MODIFIED},
            generic={word for word, number in counts.items() if number >= least_generic},
            typical={word for word, number in counts.items() if number * scale > seen[word]},
        )
    return wordings


def match_docs(docs: Sequence[Doc], terms: TermList) -> list[list[TermMatch]]:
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
    by_doc: list[list[TermMatch]] = [[] for _ in docs]
    places = bounds.searchsorted(found.starts, side="right") - 1
    columns = places, found.starts - bounds[places], found.ends - bounds[places], found.labels
    for place, start, end, label, is_abbreviation in zip(
        *(column[is_kept].tolist() for column in (*columns, found.is_abbreviation)), strict=True
    ):
        own, match = by_doc[place], TermMatch(start, end, terms.labels[label], is_abbreviation)
        if not own or start >= own[-1].end:
            own.append(match)
        elif end > own[-1].end or (match[:2] == own[-1][:2] and match.label != own[-1].label):
            own[-1] = TermMatch(own[-1].start, end, None)
    return by_doc


def annotate_matches(docs: Sequence[Doc], terms: TermList, wordings: Mapping[str, Wording]) -> None:
    """Set the docs' entities and masked tokens from `terms`, and what `find_wordings` gave."""
    typical = set().union(*(wording.typical for wording in wordings.values()))
    for doc, matches in zip(docs, match_docs(docs, terms), strict=True):
        words = [
            spell(token.text).strip() if token.is_alpha and not token.is_stop else b""
            for token in doc
        ]
        matches = _grown(doc, words, matches, wordings)
        # A typical word looks like a term if it stands beside another, or has a capital.
        is_typical = numpy.array([False, *(word in typical for word in words), False])
        has_capital = numpy.array([not token.is_lower for token in doc], bool)
        is_unknown = is_typical[1:-1] & (is_typical[:-2] | is_typical[2:] | has_capital)
        for match in matches:
            is_unknown[match.start : match.end] = match.label is None
        doc.set_ents(
            [Span(doc, match.start, match.end, match.label) for match in matches if match.label],
            missing=[doc[i : i + 1] for i, unknown in enumerate(is_unknown) if unknown],
            default="outside",
        )


def _grown(
    doc: Doc, words: list[bytes], matches: list[TermMatch], wordings: Mapping[str, Wording]
) -> list[TermMatch]:
    """Each match with its modifiers. A generic word or a small number alone is no name."""
    grown: list[TermMatch] = []
    for match in matches:
        start = match.start
        if match.label:
            wording, limit = wordings[match.label], grown[-1].end if grown else 0
            modifiers = () if match.is_abbreviation else wording.modifiers
            while start > limit and words[start - 1] in modifiers:
                start -= 1
            is_number = doc[start].is_digit and len(doc[start]) < 3
            if match.end - start == 1 and (words[start] in wording.generic or is_number):
                continue
        grown.append(match._replace(start=start))
    return grown
