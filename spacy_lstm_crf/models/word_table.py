"""A bounded table of what has been worked out for each word."""

import threading
from collections.abc import Callable

import numpy
from numpy import ndarray

from ..kernels.matmul import aligned_empty
from ..kernels.unique import add_keys, empty_slots, find_keys

MAX_BYTES = 128 * 2**20


class WordTable:
    """Rows are only ever added. A full table is replaced by an empty one, so an array that a
    thread was given stays valid for as long as the thread holds it.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        self._lock = threading.Lock()
        self._empty(None, 0)

    def _empty(self, source: object, capacity: int) -> None:
        self._source, self._n_rows = source, 0
        self._slots = empty_slots(capacity)
        self._values = aligned_empty((capacity, self._width), numpy.float32)
        self._lowers = numpy.empty(capacity, "int64")

    def lookup(
        self, orths: ndarray, source: object, fill: Callable[[ndarray, ndarray], ndarray]
    ) -> tuple[ndarray, ndarray, ndarray]:
        """An array of values, each token's row in it, and the hash of each token's lower case.

        `fill(orths, out)` writes the values of new words and returns those hashes. What was
        worked out from another `source` is dropped.
        """
        orths = numpy.ascontiguousarray(orths)
        with self._lock:
            rows, new = find_keys(self._slots, orths, self._n_rows)
            if source != self._source or self._n_rows + len(new) > len(self._values):
                rows, new = find_keys(empty_slots(0), orths, 0)
                self._empty(source, max(MAX_BYTES // (4 * self._width), len(new)))
            if len(new):
                added = slice(self._n_rows, self._n_rows + len(new))
                self._lowers[added] = fill(new, self._values[added])
                # In this order, an interruption leaves no key with a row that is not its own.
                self._n_rows = added.stop
                add_keys(self._slots, new, added.start)
            return self._values, rows, self._lowers[rows]
