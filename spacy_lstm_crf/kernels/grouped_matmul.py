"""8-bit matrix multiplication for the linear layers of a transformer.

A transformer's activations have a few values that are tens of times larger than the rest. Rounded
together with those, the rest would keep only two or three bits. So each row's outliers are taken
out and multiplied in float32, as in LLM.int8() (Dettmers et al. 2022). The rest of the row is
quantised in groups of channels, each with its own scale.
"""

import numpy
from numpy import float32, ndarray

from .jit import inner_kernel, kernel, summing_kernel
from .matmul import BLOCK_ROWS, Packed, aligned_empty, make_scratch, pack, round_rows
from .tile import TILE_ROWS, multiply_tile

_GROUP_SIZE = 384
# A value is an outlier if it is this many times the root mean square of its row.
_OUTLIER_RATIO = float32(8)


def _stack(groups: list[Packed]) -> Packed:
    first = groups[0].panels
    panels = aligned_empty((len(groups), *first.shape), first.dtype.type)
    numpy.stack([group.panels for group in groups], out=panels)
    return Packed(panels, numpy.stack([group.scales for group in groups]))


class GroupedAffine:
    """`rows @ weight + bias` for a (depth, width) weight, with a relative error of up to 5%.

    A row's result depends on that row alone.
    """

    def __init__(self, weight: ndarray, bias: ndarray | None = None) -> None:
        depth, self.width = weight.shape
        self.weight = numpy.ascontiguousarray(weight, float32)
        n_groups = -(-depth // _GROUP_SIZE)
        self.group_size = -(-depth // n_groups)
        padded = numpy.pad(self.weight, [(0, -depth % n_groups), (0, 0)])
        groups = [pack(group, int8=True) for group in numpy.split(padded, n_groups)]
        self.packed = _stack(groups)
        self.scratch = _stack([make_scratch(group) for group in groups])
        self.bias = numpy.zeros(self.packed.scales.shape[1], float32)
        if bias is not None:
            self.bias[: self.width] = bias

    def __call__(self, rows: ndarray) -> ndarray:
        if rows.shape[1] != len(self.weight):
            raise ValueError(f"Expected rows {len(self.weight)} wide, but got {rows.shape[1]}.")
        rows = numpy.ascontiguousarray(rows, float32)
        out = aligned_empty((len(rows), len(self.bias)), float32)
        inliers = numpy.zeros((len(self.packed.panels), BLOCK_ROWS, self.group_size), float32)
        scratch = Packed(*map(numpy.copy, self.scratch))  # Each thread needs its own.
        _grouped_affine(out, rows, self.weight, self.bias, self.packed, inliers, scratch)
        return out[:, : self.width]


@summing_kernel
def _root_mean_square(values: ndarray) -> float:
    squares = float32(0)
    for k in range(len(values)):
        squares += values[k] * values[k]
    return numpy.sqrt(squares / float32(len(values)))


@inner_kernel
def _take_outliers(
    values: ndarray, limit: float, weight: ndarray, inliers: ndarray, result: ndarray
) -> None:
    """Copy the values within `limit` to `inliers`, and add `others @ weight` to `result`."""
    n_outliers = numpy.int32(0)
    for k in range(len(values)):  # This loop is vectorised, and the next one seldom runs.
        inliers[k] = values[k]
        n_outliers = numpy.int32(n_outliers + (abs(values[k]) > limit))
    for k in range(len(values) if n_outliers else 0):
        if abs(values[k]) > limit:
            value, line = values[k], weight[k]
            inliers[k] = 0
            for j in range(len(line)):
                result[j] += value * line[j]


@kernel
def _grouped_affine(
    out: ndarray,
    rows: ndarray,
    weight: ndarray,
    bias: ndarray,
    packed: Packed,
    inliers: ndarray,
    scratch: Packed,
) -> None:
    n_groups, _, size = inliers.shape
    for start in range(0, len(rows), BLOCK_ROWS):
        height, block = min(BLOCK_ROWS, len(rows) - start), out[start:]
        for row in range(height):
            values, result = rows[start + row], block[row]
            for j in range(len(result)):
                result[j] = bias[j]
            limit = _OUTLIER_RATIO * _root_mean_square(values)
            for group in range(n_groups):
                own = slice(group * size, (group + 1) * size)
                _take_outliers(values[own], limit, weight[own], inliers[group, row], result)
        for group in range(n_groups):
            round_rows(inliers[group], height, Packed(scratch.panels[group], scratch.scales[group]))
        # The groups are innermost, so that a tile of the output stays in the cache meanwhile.
        for panel in range(packed.panels.shape[1]):
            for row in range(0, height, TILE_ROWS):
                for group in range(n_groups):
                    multiply_tile(
                        block,
                        block,
                        scratch.panels[group],
                        scratch.scales[group],
                        packed.panels[group],
                        packed.scales[group],
                        row,
                        panel,
                        height - row,
                    )  # type: ignore[call-arg]
