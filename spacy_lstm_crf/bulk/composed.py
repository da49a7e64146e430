"""Tagging text in Unicode's composed form (NFC), with offsets in the text as it was given."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from unicodedata import normalize

from ..writing_systems import UNUSUAL_SPACES


def compose(text: str) -> str:
    """`text` in NFC, and with plain spaces in place of no-break ones."""
    for space in UNUSUAL_SPACES:
        text = text.replace(space, " ")
    return normalize("NFC", text)


def offsets_as_given(composed: str, given: str) -> Callable[[int], int]:
    """A function from an offset in `composed` to that in `given`, two forms of one text."""
    if composed == given:
        return int
    # Both forms decompose to the same length, so a place in that identifies a place in each.
    ours, theirs = (
        [0, *accumulate(len(normalize("NFD", char)) for char in text)] for text in (composed, given)
    )
    return lambda offset: bisect_left(theirs, ours[offset])
