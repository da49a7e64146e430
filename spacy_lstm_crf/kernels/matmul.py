"""Matrix products with weights that were packed beforehand.

With AVX2 the operands are rounded to int16, which doubles the multiply-adds in a cycle. Each
row and each column is scaled to a length just under 2**15. By Cauchy-Schwarz no sum can then
overflow an int32, and a product errs by about 1e-5 of the two lengths multiplied.
"""

from typing import NamedTuple

import numpy
from numpy import float32, ndarray

from .jit import kernel, summing_kernel
from .tile import HAS_INT16_PRODUCTS, TILE_COLUMNS, TILE_ROWS, add_tile

OPERAND_TYPE = numpy.int16 if HAS_INT16_PRODUCTS else float32

_LENGTH = float32(32700.0)
_TINY = float32(1e-30)
_BLOCK_ROWS = 48


class Packed(NamedTuple):
    """A (depth, width) matrix, in the order in which the tiles read it."""

    # With c for TILE_COLUMNS: (width / c, depth, c) float32 or (width / c, depth / 2, 2 * c) int16
    panels: ndarray
    scales: ndarray  # (width rounded up to c,)


def aligned_empty(shape: tuple[int, ...], dtype: type) -> ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = int(numpy.prod(shape)) * numpy.dtype(dtype).itemsize
    memory = numpy.empty(size + 64, numpy.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def pack(matrix: ndarray) -> Packed:
    """Prepare a (depth, width) matrix to be the right side of products."""
    depth, width = matrix.shape
    pair = 4 // numpy.dtype(OPERAND_TYPE).itemsize
    n_panels = -(-width // TILE_COLUMNS)
    shape = (n_panels, -(-depth // pair), pair * TILE_COLUMNS)
    packed = Packed(aligned_empty(shape, OPERAND_TYPE), numpy.zeros(n_panels * TILE_COLUMNS, "f"))
    _pack(numpy.ascontiguousarray(matrix, float32), *packed)
    return packed


@kernel
def _pack(matrix: ndarray, panels: ndarray, scales: ndarray) -> None:
    depth, width = matrix.shape
    pair = 4 // panels.itemsize
    for k in range(depth):
        for j in range(width):
            scales[j] += matrix[k, j] * matrix[k, j]
    inverse = numpy.empty_like(scales)
    for j in range(len(scales)):
        scales[j] = numpy.sqrt(scales[j] + _TINY) / _LENGTH
        inverse[j] = float32(1) / scales[j]
    line = numpy.zeros(len(scales) * pair, panels.dtype)
    for k in range(panels.shape[1]):
        if pair == 2:
            last = min(2 * k + 1, depth - 1)
            keep = float32(last == 2 * k + 1)
            for j in range(width):
                line[2 * j] = numpy.rint(matrix[2 * k, j] * inverse[j])
                line[2 * j + 1] = numpy.rint(matrix[last, j] * inverse[j] * keep)
        else:
            for j in range(width):
                line[j] = matrix[k, j] * inverse[j]
        for panel in range(len(panels)):
            for j in range(pair * TILE_COLUMNS):
                panels[panel, k, j] = line[numpy.uintp(panel * pair * TILE_COLUMNS + j)]


@kernel
def make_scratch(weights: Packed) -> Packed:
    """Room for one block of scaled left rows."""
    panels = weights.panels
    depth = panels.shape[1] * (4 // panels.itemsize)
    return Packed(
        numpy.zeros((_BLOCK_ROWS, depth), panels.dtype), numpy.zeros(_BLOCK_ROWS, float32)
    )


@summing_kernel
def add_product(out: ndarray, left: ndarray, n_rows: int, weights: Packed, scratch: Packed) -> None:
    """out[:n_rows] += left[:n_rows] @ weights. `out` is as wide as `weights.scales`."""
    panels, scales = weights
    block, block_scales = scratch
    depth = min(left.shape[1], block.shape[1])
    for start in range(0, n_rows, _BLOCK_ROWS):
        height = min(_BLOCK_ROWS, n_rows - start)
        for row in range(height):
            squares = _TINY
            for k in range(depth):
                squares += left[start + row, k] * left[start + row, k]
            block_scales[row] = numpy.sqrt(squares) / _LENGTH
            inverse = float32(1) / block_scales[row]
            for k in range(depth):
                value = left[start + row, k] * inverse
                block[row, k] = numpy.rint(value) if block.itemsize == 2 else value
        target = out[start:]
        for panel in range(len(panels)):
            for row in range(0, height, TILE_ROWS):
                rows = min(TILE_ROWS, height - row)
                add_tile(target, block, block_scales, panels, scales, row, panel, rows)  # type: ignore[call-arg]


@kernel
def _affine(out: ndarray, left: ndarray, weights: Packed, bias: ndarray) -> None:
    scratch = make_scratch(weights)
    for start in range(0, len(left), _BLOCK_ROWS):
        height = min(_BLOCK_ROWS, len(left) - start)
        target = out[start:]
        for row in range(height):
            for j in range(len(bias)):
                target[row, j] = bias[j]
        add_product(target, left[start:], height, weights, scratch)


class Affine:
    """x @ weight + bias, for a (depth, width) weight. A row's result depends on that row alone."""

    def __init__(self, weight: ndarray, bias: ndarray | None = None) -> None:
        self.depth, self.width = weight.shape
        self.packed = pack(weight)
        self.bias = numpy.zeros_like(self.packed.scales)
        if bias is not None:
            self.bias[: self.width] = bias

    def __call__(self, left: ndarray, out: ndarray | None = None) -> ndarray:
        if left.shape[1] != self.depth:
            raise ValueError(f"Expected rows {self.depth} wide, but they are {left.shape[1]} wide.")
        direct = out is not None and self.width == len(self.bias)
        padded = (
            out if direct and out is not None else numpy.empty((len(left), len(self.bias)), "f")
        )
        _affine(padded, numpy.ascontiguousarray(left, float32), self.packed, self.bias)
        if out is None:
            return padded[:, : self.width]
        if not direct:
            out[:] = padded[:, : self.width]
        return out
