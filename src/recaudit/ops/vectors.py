"""Rows of numbers as LLVM vectors, for use inside kernels.

Numba keeps an array's running sum in memory. A vector's stays in registers. Never put vectors in a
list: its memory is not aligned for them.
"""

from functools import cache
from typing import Any

import numba
import torch
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy import ndarray, uint64

# `four_sums` keeps four vectors of this length in the processor's registers, and reads a fifth.
LANES = 64 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 16

Width = tuple[bool, ...]
intrinsic: Any = extending.intrinsic  # its annotations count a first argument that callers omit


@cache
def width(columns: int) -> Width:
    """A value whose Numba type carries the row length, so that each length compiles apart."""
    return (False,) * columns


class Row(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Row({dtype}, {count})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        element = manager.lookup(row.dtype).get_value_type()
        super().__init__(manager, row, ir.VectorType(element, row.count))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, row: Row) -> Any:
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    start = builder.gep(table.data, [builder.mul(index, index.type(row.count))])
    return builder.bitcast(start, context.get_value_type(row).as_pointer())


@intrinsic
def load(_: Any, table: Any, index: Any, columns: Any) -> Any:
    """Row `index` of `table`, whose memory is read as rows of that width whatever its shape."""
    row = Row(table.dtype, columns.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, row), align=4)

    return (row(table, index, columns), generate) if table.layout == "C" else None


@intrinsic
def store(_: Any, table: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, row), align=4)

    return (types.none(table, index, row), generate) if table.layout == "C" else None


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading that element's cache line. An index out of bounds is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.none(array, types.intp), generate


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, count)(None), value, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, count)(None))


@intrinsic
def full(_: Any, table: Any, value: Any, columns: Any) -> Any:
    row = Row(table.dtype, columns.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[1], row.count)

    return row(table, table.dtype, columns), generate


@intrinsic
def add_scaled(_: Any, total: Any, scale: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(_broadcast(builder, arguments[1], row.count), arguments[2])
        return builder.fadd(arguments[0], product)

    return row(total, row.dtype, row), generate


@intrinsic
def where_less(_: Any, left: Any, right: Any, if_so: Any, if_not: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return left(left, right, if_so, if_not), generate


@intrinsic
def times(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return left(left, right), generate


@intrinsic
def any_nonzero(_: Any, row: Any) -> Any:
    """NaN counts as not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_unordered("!=", arguments[0], arguments[0].type(None))
        bits = builder.bitcast(flags, ir.IntType(row.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(row), generate


@intrinsic
def dot(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments)
        element = product.type.element
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(element, [element, product.type]),
            f"llvm.vector.reduce.fadd.v{left.count}f{left.dtype.bitwidth}",
        )
        return builder.call(reduce, [element(0), product], fastmath=("reassoc", "nsz"))

    return left.dtype(left, right), generate


@numba.njit(inline="always")
def four_sums(
    left: ndarray, column: int, right: ndarray, panel: int, rows: Any, size: Width
) -> tuple[Any, Any, Any, Any]:
    """A tile of left[rows].T @ right[rows]: four rows from `column` on, and one vector across."""
    panels, at = right.shape[1] // len(size), uint64(column)
    first = second = third = fourth = full(right, 0.0, size)
    for row in rows:
        vector = load(right, row * panels + panel, size)
        first = add_scaled(first, left[uint64(row), at], vector)
        second = add_scaled(second, left[uint64(row), at + uint64(1)], vector)
        third = add_scaled(third, left[uint64(row), at + uint64(2)], vector)
        fourth = add_scaled(fourth, left[uint64(row), at + uint64(3)], vector)
    return first, second, third, fourth
