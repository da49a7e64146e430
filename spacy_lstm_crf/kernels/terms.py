"""Finding terms in a text, by narrowing a sorted list one token at a time.

Strings lie end to end as bytes, with their bounds beside them. A zero byte ends a term's spelling,
and no word has one. The reference implementation is spaCy's `PhraseMatcher`.
"""

import numpy
from numpy import ndarray

from .jit import inner_kernel, kernel


@inner_kernel
def _first_above(
    entries: ndarray, bounds: ndarray, low: int, high: int, depth: int, word: ndarray, margin: int
) -> int:
    """Bisect for the first entry that, from `depth` on, sorts at least `margin` after `word`."""
    while low < high:
        middle = (low + high) // 2
        difference = 0
        for place in range(len(word)):
            difference = numpy.int64(entries[bounds[middle] + depth + place]) - word[place]
            if difference:
                break
        if difference >= margin:
            high = middle
        else:
            low = middle + 1
    return low


@inner_kernel
def _narrow(
    entries: ndarray, bounds: ndarray, low: int, high: int, depth: int, word: ndarray
) -> tuple[int, int]:
    """Of entries that share their first `depth` bytes, those that go on with `word`."""
    low = _first_above(entries, bounds, low, high, depth, word, numpy.int64(0))
    return low, _first_above(entries, bounds, low, high, depth, word, numpy.int64(1))


@inner_kernel
def _add(found: ndarray, n_found: int, start: int, end: int, entry: int) -> int:
    """Count a match, and write it down if there is room."""
    if n_found < len(found):
        found[n_found, 0], found[n_found, 1], found[n_found, 2] = start, end, entry
    return n_found + 1


@kernel
def _find(
    entries: ndarray,
    bounds: ndarray,
    words: ndarray,
    word_bounds: ndarray,
    has_stop: ndarray,
    tokens: ndarray,
    doc_bounds: ndarray,
    openings: ndarray,
    found: ndarray,
) -> int:
    zero = numpy.int64(0)  # A literal would have Numba compile `_narrow` twice.
    for number in range(len(openings)):
        word = words[word_bounds[number] : word_bounds[number + 1]]
        low, high = _narrow(entries, bounds, zero, len(bounds) - 1, zero, word)
        openings[number, 0], openings[number, 1] = low, high if len(word) else low
    n_found = int(zero)
    for doc in range(len(doc_bounds) - 1):
        for start in range(doc_bounds[doc], doc_bounds[doc + 1]):
            low, high, depth = zero, len(bounds) - 1, zero
            for last in range(start, doc_bounds[doc + 1]):
                token = tokens[last]
                word = words[word_bounds[token] : word_bounds[token + 1]]
                if has_stop[token]:  # A term may also end before the two bytes of ". ".
                    bare = word[: len(word) - 2]
                    first, end = _narrow(entries, bounds, low, high, depth, bare)
                    while first < end and entries[bounds[first] + depth + len(bare)] == 0:
                        n_found = _add(found, n_found, start, last + 1, first)
                        first += 1
                if last > start:
                    low, high = _narrow(entries, bounds, low, high, depth, word)
                else:
                    low, high = openings[token, 0], openings[token, 1]
                depth += len(word)
                # The terms that end here sort first. Whitespace, which has no bytes, ends none.
                while len(word) and low < high and entries[bounds[low] + depth] == 0:
                    n_found = _add(found, n_found, start, last + 1, low)
                    low += 1
                if low == high:
                    break
    return n_found


def find_terms(
    entries: tuple[ndarray, ndarray],
    words: tuple[ndarray, ndarray],
    has_stop: ndarray,
    tokens: ndarray,
    doc_bounds: ndarray,
) -> ndarray:
    """The start, end and entry of each match, in rows.

    `tokens` has each token's place in `words`, and `has_stop` marks the words that end in a full
    stop which a term need not include.
    """
    openings = numpy.empty((len(words[1]) - 1, 2), "int64")
    n_found = len(tokens)
    while True:
        found = numpy.empty((n_found, 3), "int64")
        n_found = _find(*entries, *words, has_stop, tokens, doc_bounds, openings, found)
        if n_found <= len(found):
            return found[:n_found]
