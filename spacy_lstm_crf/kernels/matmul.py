"""Matrix products with weights that were packed beforehand.

With AVX2 the operands are rounded to int16, which doubles the multiply-adds in a cycle. Each
row and each column is scaled to a length just under 2**15. By Cauchy-Schwarz no sum can then
overflow an int32, and a product errs by about 1e-5 of the two lengths multiplied.

They can be rounded to 8 bits, which doubles those in an instruction again. With AVX-512 VNNI, the
largest value of each row and column is then scaled to 127, and a product errs by about 1%. Without
it, a product is the total of two int16 sums, so lengths are bounded too, and it errs by 2 to 4%.
"""

import math
from typing import NamedTuple

import numpy
from numpy import float32, ndarray, uintp

from .jit import inner_kernel, kernel, summing_kernel
from .tile import HAS_INTEGER_PRODUCTS, HAS_VNNI, TILE_COLUMNS, TILE_ROWS, multiply_tile

OPERAND_TYPE = numpy.int16 if HAS_INTEGER_PRODUCTS else float32

_LENGTH = float32(32700.0)
_LARGEST_BYTE = float32(127)
# The instruction takes its left side unsigned, so this is added to each value there.
_BYTE_OFFSET = 128
# Without VNNI: the greatest lengths of a row and of half a column, and the greatest depth, past
# which too few bits are left to each value. Rounding adds at most 12 and 8 to the lengths, and
# 215 * 152 fits an int16.
_ROW_LENGTH, _HALF_COLUMN_LENGTH, _DEEPEST = float32(203), float32(144), 512
# So must the total of two products, though a left value may be 255.
_LARGEST_PAIRED_BYTE = float32(64)
_TINY = float32(1e-30)
# Left rows that are rounded and multiplied together. It is a whole number of tiles.
BLOCK_ROWS = 48


class Packed(NamedTuple):
    """A (depth, width) matrix, in the order in which the tiles read it."""

    # With c for TILE_COLUMNS: (width / c, depth, c) float32 or (width / c, depth / 2, 2 * c) int16
    # or (width / c, depth / 4 + 1, 4 * c) int8
    panels: ndarray
    scales: ndarray  # (width rounded up to c,)


def aligned_empty(shape: tuple[int, ...], dtype: type) -> ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * numpy.dtype(dtype).itemsize
    memory = numpy.empty(size + 64, numpy.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def pack(matrix: ndarray, *, int8: bool = False) -> Packed:
    """Prepare a (depth, width) matrix to be the right side of products.

    They are in 8 bits if `int8` allows it and the processor has such products.
    """
    if int8 and HAS_INTEGER_PRODUCTS and (HAS_VNNI or len(matrix) <= _DEEPEST):
        return _pack_bytes(matrix)
    depth, width = matrix.shape
    pair = 4 // numpy.dtype(OPERAND_TYPE).itemsize
    n_panels = -(-width // TILE_COLUMNS)
    shape = (n_panels, -(-depth // pair), pair * TILE_COLUMNS)
    packed = Packed(aligned_empty(shape, OPERAND_TYPE), numpy.zeros(n_panels * TILE_COLUMNS, "f"))
    matrix = numpy.ascontiguousarray(matrix, float32)
    squares = numpy.einsum("kj,kj->j", matrix, matrix)
    packed.scales[:width] = numpy.sqrt(squares + _TINY) / _LENGTH
    _pack(matrix, float32(1) / packed.scales[:width], packed.panels)
    return packed


def _halves(matrix: ndarray) -> ndarray:
    """(depth / 2, 2, width): the part of each column that goes into each of its two int16 sums."""
    width = matrix.shape[1]
    return matrix.reshape(-1, 2, 2, width).swapaxes(1, 2).reshape(-1, 2, width)


def _byte_scales(matrix: ndarray) -> ndarray:
    largest = abs(matrix).max(axis=0, initial=0) + _TINY
    if HAS_VNNI:
        return largest / _LARGEST_BYTE
    lengths = numpy.linalg.norm(_halves(matrix), axis=0).max(axis=0)
    return numpy.maximum(largest / _LARGEST_PAIRED_BYTE, lengths / _HALF_COLUMN_LENGTH)


def _pack_bytes(matrix: ndarray) -> Packed:
    depth, width = matrix.shape
    padded = numpy.pad(matrix.astype(float32), [(0, -depth % 4), (0, -width % TILE_COLUMNS)])
    scales = _byte_scales(padded)
    rounded = numpy.rint(numpy.nan_to_num(padded / scales)).astype("int8")  # Scales keep a NaN.
    n_panels = len(scales) // TILE_COLUMNS
    panels = aligned_empty((n_panels, len(padded) // 4 + 1, 4 * TILE_COLUMNS), numpy.int8)
    by_panel = rounded.reshape(len(padded) // 4, 4, n_panels, TILE_COLUMNS).transpose(2, 0, 3, 1)
    panels[:, :-1] = by_panel.reshape(panels[:, :-1].shape)
    # Each sum starts from minus what the left side's offset will add to it.
    if HAS_VNNI:
        starts = -_BYTE_OFFSET * rounded.sum(axis=0, dtype="int32")
    else:  # These may wrap around, as the sums then wrap back.
        starts = -_BYTE_OFFSET * _halves(rounded).sum(axis=0, dtype="int32").T
        starts = numpy.ascontiguousarray(starts, "int16")
    panels[:, -1] = starts.view("int8").reshape(panels[:, -1].shape)
    return Packed(panels, scales)


@kernel
def _pack(matrix: ndarray, factors: ndarray, panels: ndarray) -> None:
    depth, width = matrix.shape
    for panel in range(len(panels)):
        first = uintp(panel * TILE_COLUMNS)
        n_columns = min(TILE_COLUMNS, width - panel * TILE_COLUMNS)
        for k in range(panels.shape[1]):
            line = panels[panel, k]
            if n_columns < TILE_COLUMNS:
                for j in range(len(line)):
                    line[j] = 0
            if panels.itemsize == 2:
                last = min(2 * k + 1, depth - 1)
                even, odd, keep = matrix[2 * k], matrix[last], float32(last == 2 * k + 1)
                for j in range(n_columns):
                    column = first + uintp(j)
                    line[2 * j] = numpy.rint(even[column] * factors[column])
                    line[2 * j + 1] = numpy.rint(odd[column] * factors[column] * keep)
            else:
                for j in range(n_columns):
                    line[j] = matrix[k, first + uintp(j)] * factors[first + uintp(j)]


def make_scratch(weights: Packed) -> Packed:
    """Room for one block of rounded left rows, and their scales."""
    panels = weights.panels
    depth = panels.shape[1] * (4 // panels.itemsize)
    return Packed(numpy.zeros((BLOCK_ROWS, depth), panels.dtype), numpy.zeros(BLOCK_ROWS, float32))


@inner_kernel
def _depth(values: ndarray, scratch: Packed) -> int:
    """A left row may go on past the depth of the product."""
    return len(values) if len(values) < scratch.panels.shape[1] else scratch.panels.shape[1]


@summing_kernel
def _scale_row(values: ndarray, scratch: Packed, row: int) -> None:
    # Sizes compare as their bits do, and only a maximum of integers is vectorised.
    bits, squares = numpy.int32(0), _TINY
    for k in range(_depth(values, scratch)):
        own = numpy.int32(float32(values[k]).view(numpy.int32) & 0x7FFFFFFF)
        bits = own if own > bits else bits
        squares += values[k] * values[k]
    if scratch.panels.itemsize > 1:
        scratch.scales[row] = numpy.sqrt(squares) / _LENGTH
        return
    scale = (numpy.int32(bits).view(float32) + _TINY) / _LARGEST_BYTE
    least = float32(0) if HAS_VNNI else numpy.sqrt(squares) / _ROW_LENGTH
    scratch.scales[row] = least if least > scale else scale


@inner_kernel
def _round_row(values: ndarray, scratch: Packed, row: int) -> None:
    rounded, inverse = scratch.panels[row], float32(1) / scratch.scales[row]
    for k in range(_depth(values, scratch)):
        if rounded.itemsize == 1:
            rounded[k] = numpy.int32(values[k] * inverse + float32(_BYTE_OFFSET + 0.5))
        elif rounded.itemsize == 2:
            rounded[k] = numpy.rint(values[k] * inverse)
        else:
            rounded[k] = values[k] * inverse


@inner_kernel
def round_rows(left: ndarray, n_rows: int, scratch: Packed) -> None:
    """Make `left[:n_rows]`, at most one block, the left side of `multiply`."""
    # In two passes, so that the processor does not wait for each row's scale.
    for row in range(n_rows):
        _scale_row(left[row], scratch, row)
    for row in range(n_rows):
        _round_row(left[row], scratch, row)


@inner_kernel
def multiply(out: ndarray, base: ndarray, left: Packed, n_rows: int, weights: Packed) -> None:
    """out[:n_rows] = base + left @ weights, as wide as `weights.scales`. `base` may be one row."""
    for panel in range(len(weights.panels)):
        for row in range(0, n_rows, TILE_ROWS):
            multiply_tile(
                out,
                base,
                left.panels,
                left.scales,
                weights.panels,
                weights.scales,
                row,
                panel,
                n_rows - row,
            )  # type: ignore[call-arg]


@inner_kernel
def add_product(out: ndarray, left: ndarray, n_rows: int, weights: Packed, scratch: Packed) -> None:
    """out[:n_rows] += left[:n_rows] @ weights, for at most one block of rows."""
    round_rows(left, n_rows, scratch)
    multiply(out, out, scratch, n_rows, weights)


@kernel
def _affine(out: ndarray, left: ndarray, weights: Packed, bias: ndarray, scratch: Packed) -> None:
    for start in range(0, len(left), BLOCK_ROWS):
        height = BLOCK_ROWS if start + BLOCK_ROWS < len(left) else len(left) - start
        round_rows(left[start:], height, scratch)
        multiply(out[start:], bias, scratch, height, weights)


class Affine:
    """x @ weight + bias, for a (depth, width) weight. A row's result depends on that row alone."""

    def __init__(self, weight: ndarray, bias: ndarray | None = None, *, int8: bool = False) -> None:
        self.depth, self.width = weight.shape
        self.packed = pack(weight, int8=int8)
        self.bias = numpy.zeros((1, len(self.packed.scales)), float32)
        if bias is not None:
            self.bias[0, : self.width] = bias

    def __call__(self, left: ndarray, out: ndarray | None = None) -> ndarray:
        """The result for `left`. It is written to `out`, if that is given."""
        if left.shape[1] != self.depth:
            raise ValueError(f"Expected rows {self.depth} wide, but they are {left.shape[1]} wide.")
        shape = len(left), self.bias.shape[1]
        padded = out if out is not None and out.shape == shape else aligned_empty(shape, float32)
        left = numpy.ascontiguousarray(left, float32)
        _affine(padded, left, self.packed, self.bias, make_scratch(self.packed))
        if out is None:
            return padded[:, : self.width]
        if out is not padded:
            out[:] = padded[:, : self.width]
        return out
