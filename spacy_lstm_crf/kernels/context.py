"""Pooling over a word's other mentions. The plain twin is `nn/context.py`."""

import numpy
from numpy import float32, ndarray

from .jit import kernel


@kernel
def add_mean_of_others(parts: ndarray, groups: ndarray, out: ndarray) -> None:
    """Write each row's first part, plus the mean second part of the other rows of its group.

    The two parts lie side by side in `parts`, each as wide as `out`.
    """
    n_rows, width = len(out), numpy.uintp(out.shape[1])
    sums = numpy.zeros(out.shape, float32)
    counts = numpy.zeros(n_rows, numpy.int64)
    for row in range(n_rows):
        group = groups[row]
        counts[group] += 1
        for j in range(width):
            sums[group, j] += parts[row, width + j]
    for row in range(n_rows):
        group = groups[row]
        share = float32(1 / max(counts[group] - 1, 1))
        for j in range(width):
            out[row, j] = parts[row, j] + (sums[group, j] - parts[row, width + j]) * share
