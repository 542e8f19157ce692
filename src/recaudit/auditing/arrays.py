"""Array types, and the step from arrays to table columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def divide(top: ArrayLike, bottom: ArrayLike, otherwise: float = np.nan) -> Floats:
    """`top / bottom`, and `otherwise` where `bottom` is zero."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.full(top.shape, float(otherwise)), where=bottom != 0)


def tabulate(
    axes: Sequence[pl.DataFrame | pl.Series], columns: Mapping[str, ArrayLike]
) -> pl.DataFrame:
    """One row per cell of the arrays in `columns`, whose axes are labelled by `axes`."""
    shape = tuple(map(len, axes))
    cells = np.indices(shape).reshape(len(shape), -1)
    keys = [pl.DataFrame(axis)[rows] for axis, rows in zip(axes, cells, strict=True)]
    values = {name: np.broadcast_to(column, shape).ravel() for name, column in columns.items()}
    labels = [column for key in keys for column in key]
    return pl.DataFrame(labels).hstack(pl.DataFrame(values, nan_to_null=True))
