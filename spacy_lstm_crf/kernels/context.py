"""Pooling over a word's other mentions. The plain twin is `nn/context.py`."""

import numpy
from numpy import float32, ndarray

from .jit import kernel


@kernel
def mean_of_others(values: ndarray, groups: ndarray) -> ndarray:
    """For each row, the mean of the other rows of its group, or zeros if there are none."""
    n_rows, width = values.shape
    sums = numpy.zeros((n_rows, width), float32)
    counts = numpy.zeros(n_rows, numpy.int64)
    for row in range(n_rows):
        group = groups[row]
        counts[group] += 1
        for j in range(width):
            sums[group, j] += values[row, j]
    means = numpy.zeros((n_rows, width), float32)
    for row in range(n_rows):
        group = groups[row]
        if counts[group] > 1:
            share = float32(1 / (counts[group] - 1))
            for j in range(width):
                means[row, j] = (sums[group, j] - values[row, j]) * share
    return means
