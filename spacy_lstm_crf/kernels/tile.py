"""The innermost loop of the matrix product, written as LLVM vector code.

Numba's vectoriser will not hold a block of sums in registers, and BLAS gives a row different
roundings in different batches. Here each output is summed in one fixed order.
"""

from itertools import pairwise
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

# Of the CPU that Numba compiles for.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_INTEGER_PRODUCTS = "+avx2" in _FEATURES
_WIDE = HAS_INTEGER_PRODUCTS and "+avx512bw" in _FEATURES
HAS_VNNI = _WIDE and "+avx512vnni" in _FEATURES

# The sums fill three quarters of the registers (AVX2 has 16, AVX-512 32), and operands the rest.
_LANES = 16 if _WIDE else 8
TILE_ROWS = 12 if _WIDE else 6
# Fewer rows than the least of these take no less time, and each height takes time to compile.
_HEIGHTS = TILE_ROWS // 3, 2 * TILE_ROWS // 3, TILE_ROWS
TILE_COLUMNS = 2 * _LANES
_PAIRED_PRODUCT = "llvm.x86.avx512.pmaddw.d.512" if _WIDE else "llvm.x86.avx2.pmadd.wd"
_PAIRED_BYTE_PRODUCT = "llvm.x86.avx512.pmaddubs.w.512" if _WIDE else "llvm.x86.avx2.pmadd.ub.sw"
_VNNI_PRODUCT = "llvm.x86.avx512.vpdpbusd.512"

_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_INTS = ir.VectorType(ir.IntType(32), _LANES)
_SHORTS = ir.VectorType(ir.IntType(16), 2 * _LANES)
_BYTES = ir.VectorType(ir.IntType(8), 4 * _LANES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


class _TileWriter:
    """Emits one tile. Each array is addressed in 4-byte words: a float, two int16 or four bytes."""

    def __init__(self, builder: Any, operand_type: Any) -> None:
        self.builder = builder
        self.integers = operand_type != types.float32
        self.bytes = operand_type == types.int8
        self.vector = _INTS if self.integers else _FLOATS

    def address(self, array: Any, kind: Any, *index: Any) -> Any:
        builder = self.builder
        pointer = builder.bitcast(array.data, ir.IntType(8).as_pointer())
        strides = cgutils.unpack_tuple(builder, array.strides)[:-1] + [cgutils.intp_t(4)]
        for position, stride in zip(index, strides, strict=True):
            pointer = builder.gep(pointer, [builder.mul(position, stride)])
        return builder.bitcast(pointer, kind.as_pointer())

    def load(self, array: Any, kind: Any, *index: Any) -> Any:
        return self.builder.load(self.address(array, kind, *index), align=2)

    def spread(self, array: Any, kind: Any, *index: Any) -> Any:
        one = self.builder.insert_element(
            kind(None), self.load(array, kind.element, *index), ir.IntType(32)(0)
        )
        return self.builder.shuffle_vector(one, one, _INTS(None))

    def float_multiply_add(self, left: Any, right: Any, total: Any) -> Any:
        return _call(self.builder, f"llvm.fmuladd.v{_LANES}f32", _FLOATS, left, right, total)

    def multiply_add(self, left: Any, right: Any, total: Any) -> Any:
        if not self.integers:
            return self.float_multiply_add(left, right, total)
        builder = self.builder
        if not self.bytes:
            pairs = [builder.bitcast(value, _SHORTS) for value in (left, right)]
            return builder.add(total, _call(builder, _PAIRED_PRODUCT, _INTS, *pairs))
        if HAS_VNNI:
            return _call(builder, _VNNI_PRODUCT, _INTS, total, left, right)
        # Without VNNI, each 32 bits of `total` hold two sums of 16.
        fours = [builder.bitcast(value, _BYTES) for value in (left, right)]
        products = _call(builder, _PAIRED_BYTE_PRODUCT, _SHORTS, *fours)
        return builder.bitcast(builder.add(builder.bitcast(total, _SHORTS), products), _INTS)

    def to_floats(self, total: Any) -> Any:
        if self.bytes and not HAS_VNNI:
            halves = self.builder.bitcast(total, _SHORTS)
            total = _call(self.builder, _PAIRED_PRODUCT, _INTS, halves, _SHORTS(1))
        return self.builder.sitofp(total, _FLOATS) if self.integers else total

    def write(
        self, arrays: list[Any], first_row: Any, panel: Any, n_rows: Any, height: int
    ) -> None:
        builder, number = self.builder, cgutils.intp_t
        out, base, left, left_scales, panels, scales = arrays
        rows = [builder.add(first_row, number(row)) for row in range(height)]
        lanes = [number(lane) for lane in range(0, TILE_COLUMNS, _LANES)]
        sums = [
            [cgutils.alloca_once(builder, self.vector, zfill=True) for _ in lanes] for _ in rows
        ]
        depth = builder.extract_value(panels.shape, 1)
        if self.bytes:  # A panel's last line holds what its sums start from: see `_pack_bytes`.
            depth = builder.sub(depth, number(1))
            for row_sums in sums:
                for lane, total in zip(lanes, row_sums, strict=True):
                    builder.store(self.load(panels, _INTS, panel, depth, lane), total)
        with cgutils.for_range(builder, depth) as loop:
            weights = [self.load(panels, self.vector, panel, loop.index, lane) for lane in lanes]
            for row, row_sums in zip(rows, sums, strict=True):
                value = self.spread(left, self.vector, row, loop.index)
                for weight, total in zip(weights, row_sums, strict=True):
                    builder.store(self.multiply_add(value, weight, builder.load(total)), total)
        has_rows = builder.icmp_signed(">", builder.extract_value(base.shape, 0), number(1))
        columns = [builder.add(builder.mul(panel, number(TILE_COLUMNS)), lane) for lane in lanes]
        column_scales = [self.load(scales, _FLOATS, column) for column in columns]
        for place, (row, row_sums) in enumerate(zip(rows, sums, strict=True)):
            with builder.if_then(builder.icmp_signed(">", n_rows, number(place)), likely=True):
                row_scale = self.spread(left_scales, _FLOATS, row)
                base_row = builder.select(has_rows, row, number(0))
                for column, scale, total in zip(columns, column_scales, row_sums, strict=True):
                    value = self.to_floats(builder.load(total))
                    start = self.load(base, _FLOATS, base_row, column)
                    value = self.float_multiply_add(value, builder.fmul(row_scale, scale), start)
                    builder.store(value, self.address(out, _FLOATS, row, column), align=4)


@intrinsic
def multiply_tile(
    typing_context: Any,
    out: Any,
    base: Any,
    left: Any,
    left_scales: Any,
    panels: Any,
    scales: Any,
    first_row: Any,
    panel: Any,
    n_rows: Any,
) -> Any:
    """out = base + left @ panel, for `n_rows` rows or TILE_ROWS if that is fewer.

    `left` must have whole tiles of rows. If `base` has one row, that serves for all.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:6], values, strict=False)
        ]
        writer, n_rows = _TileWriter(builder, panels.dtype), values[8]
        for lower, height in pairwise((0, *_HEIGHTS)):
            fits = builder.icmp_signed(">", n_rows, cgutils.intp_t(lower))
            if height < TILE_ROWS:
                fits = builder.and_(fits, builder.icmp_signed("<=", n_rows, cgutils.intp_t(height)))
            # With VNNI each left value needs a register too, and a whole tile's would not fit.
            part = height // 2 if writer.bytes and HAS_VNNI and height == TILE_ROWS else height
            with builder.if_then(fits):
                for done in map(cgutils.intp_t, range(0, height, part)):
                    first, n_left = builder.add(values[6], done), builder.sub(n_rows, done)
                    writer.write(arrays, first, values[7], n_left, part)
        return context.get_dummy_value()

    return types.void(out, base, left, left_scales, panels, scales, *[types.intp] * 3), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of one value of a flat array, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        to_read, into_level_2, as_data = map(ir.IntType(32), (0, 2, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, into_level_2, as_data)
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
