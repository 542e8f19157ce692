"""CPU kernels that gather and scatter the rows of an embedding table.

Numba keeps a row's running sum in memory. Here a row is one LLVM vector, so the sum stays in
registers. The intrinsics share this file because Numba's cache watches only a kernel's own file.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy import ndarray

from recaudit.ops.jit import kernel

Width = tuple[bool, ...]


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
def _load(_: Any, table: Any, index: Any, columns: Any) -> Any:
    row = Row(table.dtype, columns.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, row), align=4)

    return (row(table, index, columns), generate) if table.layout == "C" else None


@intrinsic
def _store(_: Any, table: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, row), align=4)

    return (types.none(table, index, row), generate) if table.layout == "C" else None


@intrinsic
def _zeros(_: Any, table: Any, columns: Any) -> Any:
    row = Row(table.dtype, columns.count)
    return row(table, columns), lambda context, *_: context.get_value_type(row)(None)


@intrinsic
def _add_scaled(_: Any, total: Any, scale: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, scale, row = arguments
        first = builder.insert_element(row.type(None), scale, cgutils.int32_t(0))
        everywhere = ir.VectorType(cgutils.int32_t, row.type.count)(None)
        product = builder.fmul(builder.shuffle_vector(first, first, everywhere), row)
        return builder.fadd(total, product)

    return row(total, row.dtype, row), generate


@intrinsic
def _dot(_: Any, left: Any, right: Any) -> Any:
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


@kernel
def multiply(
    starts: ndarray, columns: ndarray, values: ndarray, rows: ndarray, x: ndarray, out: ndarray,
    size: Width,
) -> None:  # fmt: skip
    """out = M[rows] @ x"""
    for place, row in enumerate(rows):
        targets, weights = columns[starts[row] : starts[row + 1]], values[starts[row] :]
        total = _zeros(x, size)
        for entry in range(len(targets)):
            total = _add_scaled(total, weights[entry], _load(x, targets[entry], size))
        _store(out, place, total)


@kernel
def multiply_transposed(
    starts: ndarray, columns: ndarray, values: ndarray, rows: ndarray, x: ndarray, out: ndarray,
    size: Width,
) -> None:  # fmt: skip
    """out += M[rows].T @ x"""
    for place, row in enumerate(rows):
        targets, weights = columns[starts[row] : starts[row + 1]], values[starts[row] :]
        source = _load(x, place, size)
        for entry in range(len(targets)):
            target = targets[entry]
            _store(out, target, _add_scaled(_load(out, target, size), weights[entry], source))


@kernel
def entry_dots(
    starts: ndarray, columns: ndarray, left: ndarray, right: ndarray, out: ndarray, size: Width
) -> None:
    """out[e] = left[row of e] . right[column of e]"""
    for row in range(len(starts) - 1):
        targets, dots = columns[starts[row] : starts[row + 1]], out[starts[row] :]
        source = _load(left, row, size)
        for entry in range(len(targets)):
            dots[entry] = _dot(source, _load(right, targets[entry], size))


@kernel
def pair_dots(table: ndarray, left: ndarray, right: ndarray, out: ndarray, size: Width) -> None:
    """out[n] = table[left[n]] . table[right[n]]"""
    for pair in range(len(out)):
        out[pair] = _dot(_load(table, left[pair], size), _load(table, right[pair], size))


@kernel
def add_rows(
    out: ndarray, targets: ndarray, weights: ndarray, table: ndarray, sources: ndarray, size: Width
) -> None:
    """out[targets[n]] += weights[n] * table[sources[n]]"""
    for pair, target in enumerate(targets):
        source = _load(table, sources[pair], size)
        _store(out, target, _add_scaled(_load(out, target, size), weights[pair], source))
