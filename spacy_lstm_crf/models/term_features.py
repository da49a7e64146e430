"""A term list's matches, as more inputs to the head.

A match depends on a word's neighbours, so it cannot go in the table of words. Joined after the
encoder, it leaves that table valid, and the list can grow with no retraining.
"""

from collections.abc import Sequence
from typing import Any

import numpy
import srsly
from numpy import ndarray
from spacy.tokens import Doc
from thinc.api import Model, Optimizer, Shim

from ..errors import InputError
from .term_list import TermList, TermMatches

# The columns for each of the list's labels.
_BEGIN, _INNER, _LAST, _UNIT, _ABBREVIATION, _LOWERED = range(_COLUMNS := 6)
# Adam moves each weight equally fast, so against 128 states a few inputs of 1 would hardly count.
_VALUE = 16.0


class TermFeatures(Shim):
    """Holds the list where Thinc saves, copies and pickles it with the model."""

    def __init__(self, dropout: float, boost: float = 1.0) -> None:
        if not 0 <= dropout < 1:
            raise InputError(f"term_dropout must be from 0 to under 1, not {dropout}.")
        if not 0 <= boost <= 100:
            raise InputError(f"term_boost must be from 0 to 100, not {boost}.")
        super().__init__(None)
        self.dropout, self.boost = dropout, boost
        self.terms = TermList()

    @property
    def width(self) -> int:
        return _COLUMNS * len(self.terms.labels)

    def of_docs(self, docs: Sequence[Doc], *, is_train: bool = False) -> ndarray:
        """(all the docs' tokens, width). Training drops some terms, as if they were unlisted."""
        found = self.terms.find(docs)
        kept = _longest_of_each_label(found)
        if is_train:
            terms, numbers = numpy.unique(found.terms[kept], return_inverse=True)
            kept = kept[(numpy.random.random(len(terms)) >= self.dropout)[numbers]]
        found = TermMatches(*(column[kept] for column in found))
        starts, ends = found.starts, found.ends
        sizes = ends - starts
        # For each token in a match: which match that is, and the token's place in the docs.
        match = numpy.arange(len(kept)).repeat(sizes)
        tokens = numpy.arange(sizes.sum()) + (ends - sizes.cumsum())[match]
        is_first, is_last = tokens == starts[match], tokens == ends[match] - 1
        tag = numpy.select([is_first & is_last, is_first, is_last], [_UNIT, _BEGIN, _LAST], _INNER)
        first_column = _COLUMNS * found.labels[match]
        features = numpy.zeros((sum(map(len, docs)), self.width), "float32")
        features[tokens, first_column + tag] = _VALUE
        features[tokens, first_column + _ABBREVIATION] = _VALUE * found.is_abbreviation[match]
        features[tokens, first_column + _LOWERED] = _VALUE * found.is_lowered[match] / 4
        return features if is_train else features * numpy.float32(self.boost)

    def finish_update(self, optimizer: Optimizer) -> None:
        """The weights for these inputs are the head's."""

    def to_device(self, device_type: str, device_id: int) -> None:
        """Terms are always matched on the host."""

    def to_bytes(self) -> bytes:
        terms = self.terms
        parts = terms.labels, terms.entries, terms.bounds, terms.token_patterns
        return srsly.msgpack_dumps([*parts, terms.skips_final_stop])

    def from_bytes(self, bytes_data: bytes) -> "TermFeatures":
        parts: Any = srsly.msgpack_loads(bytes_data)
        labels, entries, bounds, token_patterns, *later = parts  # Older lists end at the patterns.
        # msgpack's arrays are read-only, for which Numba would compile its kernel again.
        self.terms = TermList(
            tuple(labels), entries.copy(), bounds.copy(), tuple(token_patterns), any(later)
        )
        return self


def _longest_of_each_label(found: TermMatches) -> ndarray:
    """The places of the matches that no earlier or longer one of their label overlaps."""
    kept: list[int] = []
    reached: dict[int, int] = {}
    rows = zip(found.starts.tolist(), found.ends.tolist(), found.labels.tolist(), strict=True)
    for place, (start, end, label) in enumerate(rows):
        if start >= reached.get(label, 0):
            kept.append(place)
            reached[label] = end
    return numpy.array(kept, "int64")


def term_features_of(model: Model) -> TermFeatures | None:
    """The term list of one of our taggers, if it uses one."""
    return next((shim for shim in model.shims if isinstance(shim, TermFeatures)), None)
