"""Array types, and the step from arrays to table columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]


def divide(top: ArrayLike, bottom: ArrayLike, otherwise: float = np.nan) -> Floats:
    """`top / bottom`, and `otherwise` where `bottom` is zero."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.full(top.shape, float(otherwise)), where=bottom != 0)


Axes = Sequence[pl.DataFrame | pl.Series]


def tabulate(axes: Axes, columns: Mapping[str, ArrayLike]) -> pl.DataFrame:
    """One row per cell of the arrays in `columns`. `axes` label their axes, the last one first."""
    shape = tuple(map(len, axes))
    cells = np.indices(shape).reshape(len(shape), -1)
    keys = [pl.DataFrame(axis)[rows] for axis, rows in zip(axes, cells, strict=True)]
    values = [
        _series(name, np.broadcast_to(one, shape[::-1]).T.ravel()) for name, one in columns.items()
    ]
    return pl.DataFrame([*(column for key in keys for column in key), *values])


def _series(name: str, values: NDArray[Any]) -> pl.Series:
    if values.dtype.kind not in "OU":
        return pl.Series(name, values, nan_to_null=True)
    is_list = len(values) and isinstance(values[0], tuple)
    return pl.Series(name, values.tolist(), pl.List(pl.String) if is_list else pl.String)


def mean_where_known(values: Floats, axis: int) -> Floats:
    """Of the values that are not NaN; NaN, with no warning, where all are."""
    return divide(np.nansum(values, axis), (~np.isnan(values)).sum(axis))
