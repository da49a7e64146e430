"""Telling the vectors that a model was trained with from others, even after pruning.

A hash of the table would refuse a pruned one. So the fingerprint is a short sketch of the vectors
of some sample words. Pruning leaves a word its vector, or makes it share another word's row.
"""

from collections.abc import Mapping
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.attrs import ORTH
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..errors import InputError
from .vectors import has_table, vector_width

_WORDS_OF_EACH_KIND = 32
_SKETCH_WIDTH = 8
# Wide enough for vectors that were stored as text or in 16 bits.
_TOLERANCE = 0.005
_PREFIX = "fingerprint."
_ADVICE = (
    "Train again with this pipeline as --vectors, or use the model's own vectors: in a config, set "
    "initialize.vectors to the pipeline that it is sourced from."
)


class Fingerprint(NamedTuple):
    """With no keys, as in a model of format 1, it accepts any vectors of the right width."""

    keys: ndarray = numpy.zeros(0, "uint64")  # (words,)
    sketches: ndarray = numpy.zeros((0, _SKETCH_WIDTH), "float32")
    attr: ndarray = numpy.array([ORTH])  # the token attribute that the vectors are keyed on

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, ndarray]) -> "Fingerprint":
        return cls(*(arrays[_PREFIX + name] for name in cls._fields))

    def to_arrays(self) -> dict[str, ndarray]:
        return {_PREFIX + name: array for name, array in self._asdict().items()}


def take_fingerprint(vocab: Vocab) -> Fingerprint:
    """The fingerprint of `vocab.vectors`, which must not be empty."""
    vectors = vocab.vectors
    if has_table(vectors):
        keys, rows = numpy.fromiter(vectors.key2row, "uint64"), _rows(vectors)
        # We prune down to the first keys, and spaCy to the first rows.
        by_key, by_row = numpy.arange(len(keys)), numpy.lexsort((keys, rows))
        spread = by_key[:: len(keys) // _WORDS_OF_EACH_KIND + 1]
        sample = by_key[:_WORDS_OF_EACH_KIND], by_row[:_WORDS_OF_EACH_KIND], spread
        keys = keys[numpy.unique(numpy.concatenate(sample))]
    else:
        keys = numpy.array([ord(letter) for letter in ascii_lowercase], "uint64")
    sketches = _sketch(vectors, keys)
    kept = abs(sketches).sum(axis=1) > 0  # A vector of zeros or NaNs says nothing.
    return Fingerprint(keys[kept], sketches[kept], numpy.array([getattr(vectors, "attr", ORTH)]))


def check_vectors(vocab: Vocab, width: int, fingerprint: Fingerprint) -> None:
    """Raise InputError unless `vocab` has the vectors, `width` wide, that gave `fingerprint`."""
    vectors, found = vocab.vectors, vector_width(vocab)
    if width and found != width:
        raise InputError(
            f"This model was trained with word vectors {width} wide, but the pipeline has "
            f"{f'vectors {found} wide' if found else 'none'}. {_ADVICE}"
        )
    if not len(fingerprint.keys):
        return
    sketches = _sketch(vectors, fingerprint.keys)
    same = abs(sketches - fingerprint.sketches).max(axis=1) < _TOLERANCE
    changed = ~same
    if changed.any() and has_table(vectors):
        rows = _find_rows(vectors, fingerprint.keys)
        n_sharing = numpy.bincount(_rows(vectors), minlength=1)
        changed &= (rows >= 0) & (n_sharing[rows] == 1)
    # A few vectors that were set by hand do not make it another table.
    if same.sum() <= changed.sum():
        raise InputError(
            "This model was trained with other word vectors than the pipeline has: they are as "
            f"wide, but only {same.sum()} of {len(same)} sample words have the same vector. "
            f"{_ADVICE}"
        )


def _rows(vectors: Any) -> ndarray:
    return numpy.fromiter(vectors.key2row.values(), "int64")


def _find_rows(vectors: Any, keys: ndarray) -> ndarray:
    return numpy.array([vectors.key2row.get(key, -1) for key in keys.tolist()], "int64")


def _sketch(vectors: Any, keys: ndarray) -> ndarray:
    """Each word's vector at unit length, as the model ignores length, folded into a few sums."""
    if has_table(vectors):
        rows = _find_rows(vectors, keys)
        values = to_numpy(vectors.data[rows]) * (rows >= 0)[:, None]
    else:
        values = to_numpy(vectors.get_batch([chr(key % 128) for key in keys.tolist()]))
    values = values.astype("float32")
    values /= numpy.linalg.norm(values, axis=1, keepdims=True) + 1e-20
    sums = [values[:, first::_SKETCH_WIDTH].sum(axis=1) for first in range(_SKETCH_WIDTH)]
    return numpy.stack(sums, axis=1)
