"""Pooling over a word's other mentions. The plain twin is `nn/context.py`."""

from numpy import float32, ndarray

from .jit import kernel


@kernel
def add_mean_of_others(
    out: ndarray, rows: ndarray, values: ndarray, groups: ndarray, sizes: ndarray, sums: ndarray
) -> None:
    """Add to `out[rows[i]]` the mean of the other `values` in the group of `values[i]`.

    `sizes` has each group's size, which must be at least 2, and `sums` a row of zeros for each.
    """
    for i in range(len(rows)):
        total, own = sums[groups[i]], values[i]
        for j in range(len(own)):
            total[j] += own[j]
    for i in range(len(rows)):
        total, own, target = sums[groups[i]], values[i], out[rows[i]]
        share = float32(1 / (sizes[groups[i]] - 1))
        for j in range(len(own)):
            target[j] += (total[j] - own[j]) * share
