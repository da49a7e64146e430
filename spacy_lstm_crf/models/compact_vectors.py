"""A compact pipeline's own word vectors: in 8 bits, keyed by hashes, and memory-mapped.

They are one block of bytes, which holds these arrays end to end, in little-endian order:

    keys    (n_keys,)        uint64   the hashes of the words, sorted
    rows    (n_keys,)        int32    each word's row
    scales  (n_rows,)        float32
    values  (n_rows, width)  int8     a row's vector is its values times its scale

The block's `Layout` is saved with the encoder's weights, which fit no other block.
"""

import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy
from numpy import ndarray
from spacy.strings import get_string_id

from ..files import replacing
from .storage import damaged
from .vectors import other_forms

_BYTES_PER_READ = 2**20


class Layout(NamedTuple):
    n_keys: int
    n_rows: int
    width: int
    crc32: int


class CompactVectors:
    """The vectors in `block`, a flat array of bytes."""

    def __init__(self, block: ndarray, layout: Layout) -> None:
        self.block, self.layout = block, layout
        ends = numpy.cumsum([8 * layout.n_keys, 4 * layout.n_keys, 4 * layout.n_rows])
        keys, rows, scales, values = numpy.split(block, ends)
        self._keys, self._rows, self._scales = (
            keys.view("<u8"),
            rows.view("<i4"),
            scales.view("<f4"),
        )
        self._values = values.view("int8").reshape(layout.n_rows, layout.width)

    def __reduce__(self) -> tuple:
        return CompactVectors, (self.block, self.layout)  # The views would be copied too.

    @classmethod
    def quantize(cls, keys: ndarray, rows: ndarray, vectors: ndarray) -> "CompactVectors":
        """A table in which the word with the hash `keys[i]` has about `vectors[rows[i]]`."""
        order = keys.argsort()
        scales = numpy.maximum(vectors.max(axis=1), -vectors.min(axis=1)) / 127
        rounded = numpy.rint(vectors / numpy.maximum(scales, 1e-30)[:, None])
        parts = [
            keys[order].astype("<u8"),
            rows[order].astype("<i4"),
            scales.astype("<f4"),
            numpy.nan_to_num(rounded, copy=False).astype("int8"),  # The scales keep a NaN.
        ]
        block = numpy.concatenate([part.ravel().view("uint8") for part in parts])
        return cls(block, Layout(len(keys), len(vectors), vectors.shape[1], zlib.crc32(block.data)))

    @classmethod
    def read(cls, source: Path | bytes, layout: Layout, what: str) -> "CompactVectors":
        """Map a file into memory, or use some bytes. `what` names them if they are damaged."""
        checksum = zlib.crc32(source) if isinstance(source, bytes) else _checksum(source)
        if checksum != layout.crc32:
            raise damaged(what, "its checksum does not match")
        if isinstance(source, bytes):
            return cls(numpy.frombuffer(source, "uint8"), layout)
        return cls(numpy.asarray(numpy.memmap(source, "uint8", mode="r")), layout)

    def write(self, path: Path) -> None:
        """Save the block in the file `path`, which a process may have mapped."""
        # Windows refuses to replace a mapped file, as when a pipeline is saved over itself.
        if path.is_file() and _checksum(path) == self.layout.crc32:
            return
        with replacing(path) as partial:  # Writing in place would crash that process.
            partial.write_bytes(self.block.data)

    def _find_rows(self, texts: Iterable[str]) -> ndarray:
        """Each text's row, or -1."""
        keys = numpy.fromiter(map(get_string_id, texts), "uint64")
        places = numpy.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return numpy.where(self._keys[places] == keys, self._rows[places], -1)

    def look_up(self, texts: Sequence[str], zeroed: Sequence[str]) -> ndarray:
        """(words, width), found as `vectors.find_vector_row` finds them. Zeros for no vector."""
        rows = self._find_rows(texts)
        missing = (rows < 0).nonzero()[0]
        forms = [other_forms(texts[word], zeroed[word]) for word in missing.tolist()]
        for alternatives in zip(*forms, strict=True):
            rows[missing] = numpy.where(
                rows[missing] < 0, self._find_rows(alternatives), rows[missing]
            )
        return self._values[rows] * numpy.where(rows < 0, 0, self._scales[rows])[:, None]


def _checksum(path: Path) -> int:
    # Reading through the map would make all of the file resident in this process.
    checksum = 0
    with path.open("rb") as file:
        while data := file.read(_BYTES_PER_READ):
            checksum = zlib.crc32(data, checksum)
    return checksum
