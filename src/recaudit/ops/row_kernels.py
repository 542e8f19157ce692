"""CPU kernels that gather and scatter the rows of an embedding table.

Numba keeps a row's running sum in memory. Here a row is one LLVM vector, so the sum stays in
registers. The intrinsics share this file because Numba's cache watches only a kernel's own file.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy import inf, ndarray

from recaudit.ops.jit import kernel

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


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(value.type, count)(None), value, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, count)(None))


@intrinsic
def _full(_: Any, table: Any, value: Any, columns: Any) -> Any:
    row = Row(table.dtype, columns.count)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(builder, arguments[1], row.count)

    return row(table, table.dtype, columns), generate


@intrinsic
def _add_scaled(_: Any, total: Any, scale: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(_broadcast(builder, arguments[1], row.count), arguments[2])
        return builder.fadd(arguments[0], product)

    return row(total, row.dtype, row), generate


@intrinsic
def _where_less(_: Any, left: Any, right: Any, if_so: Any, if_not: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return left(left, right, if_so, if_not), generate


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
    starts: ndarray, columns: ndarray, values: ndarray, rows: ndarray, x: ndarray, plus: ndarray,
    scale: float, out: ndarray, size: Width,
) -> None:  # fmt: skip
    """out = scale * (M[rows] @ x + plus), where an empty `plus` is left out."""
    zero = _full(x, 0.0, size)
    for place, row in enumerate(rows):
        targets, weights = columns[starts[row] : starts[row + 1]], values[starts[row] :]
        total = _load(plus, place, size) if len(plus) else zero
        for entry in range(len(targets)):
            total = _add_scaled(total, weights[entry], _load(x, targets[entry], size))
        _store(out, place, _add_scaled(zero, scale, total))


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


@kernel
def pool_taps(
    responses: ndarray, sequences: ndarray, pool: int, out: ndarray, winners: ndarray, size: Width
) -> None:
    """out[n, w] = max over window w's positions p of Σ_t responses[sequences[n, p + t], t]"""
    n_taps, n_windows = responses.shape[1], out.shape[1]
    for n, sequence in enumerate(sequences):
        for window in range(n_windows):
            best, winner = _full(out, -inf, size), _full(out, 0.0, size)
            for position in range(window * pool, (window + 1) * pool):
                total = _full(out, 0.0, size)
                for tap in range(n_taps):
                    response = _load(responses, sequence[position + tap] * n_taps + tap, size)
                    total = _add_scaled(total, 1.0, response)
                winner = _where_less(best, total, _full(out, position, size), winner)
                best = _where_less(total, best, best, total)
            _store(out, n * n_windows + window, best)
            _store(winners, n * n_windows + window, winner)


@kernel
def unpool_taps(
    grad: ndarray, sequences: ndarray, pool: int, winners: ndarray, out: ndarray, size: Width
) -> None:
    """Add the gradient of `pool_taps` to `out`, which has the shape of the responses."""
    n_taps, n_windows, zero = out.shape[1], grad.shape[1], _full(out, 0.0, size)
    for n, sequence in enumerate(sequences):
        for window in range(n_windows):
            incoming = _load(grad, n * n_windows + window, size)
            winner = _load(winners, n * n_windows + window, size)
            for position in range(window * pool, (window + 1) * pool):
                here = _full(out, position, size)
                share = _where_less(winner, here, zero, _where_less(here, winner, zero, incoming))
                for tap in range(n_taps):
                    row = sequence[position + tap] * n_taps + tap
                    _store(out, row, _add_scaled(_load(out, row, size), 1.0, share))
