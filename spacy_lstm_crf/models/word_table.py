"""A bounded table of what has been worked out for each word."""

import threading
from collections.abc import Callable, Hashable

import numpy
from numpy import ndarray

MAX_BYTES = 128 * 2**20


class WordTable:
    """Rows are only ever added. A full table is replaced by an empty one, so an array that a
    thread was given stays valid for as long as the thread holds it.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._lock = threading.Lock()
        self._source: Hashable = None
        self._rows: dict[int, int] = {}
        self._values = numpy.empty((0, width), "float32")

    def lookup(
        self, keys: ndarray, source: Hashable, fill: Callable[[ndarray, ndarray], None]
    ) -> tuple[ndarray, ndarray]:
        """An array, and the row in it of each of the distinct `keys`.

        `fill(which, out)` works out the rows for `keys[which]`. What was worked out from
        another `source` is dropped.
        """
        with self._lock:
            find = self._rows.get
            rows = numpy.array([find(key, -1) for key in keys.tolist()])
            missing = (rows < 0).nonzero()[0]
            if source != self._source or len(self._rows) + len(missing) > len(self._values):
                capacity = max(MAX_BYTES // (4 * self._width), len(keys))
                self._values = numpy.empty((capacity, self._width), "float32")
                self._source, self._rows = source, {}
                missing = numpy.arange(len(keys))
            if len(missing):
                added = range(len(self._rows), len(self._rows) + len(missing))
                fill(missing, self._values[added.start : added.stop])
                self._rows.update(zip(keys[missing].tolist(), added, strict=True))
                rows[missing] = numpy.arange(added.start, added.stop)
            return self._values, rows
