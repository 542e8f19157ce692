"""A user's own metric: a function from frames to one number for each user."""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.datasets.holdout import owners_of
from recaudit.errors import InputError
from recaudit.metrics.base import Metric, Scores, Served
from recaudit.reading import typed
from recaudit.reading.series import to_series
from recaudit.reading.values import as_text


def _pairs(served: Served, matrix: sparse.csr_array) -> pl.DataFrame:
    users, items = served.holdout.users.names, served.holdout.items.names
    return pl.DataFrame(
        {"user_id": users.gather(owners_of(matrix)), "item_id": items.gather(matrix.indices)}
    )


# What a function may ask for, by the names of its parameters.
_ARGUMENTS: dict[str, Callable[[Served, int], Any]] = {
    "lists": lambda served, k: (
        served.lists.named(served.holdout.users).filter(pl.col("rank") <= k).drop("score")
    ),
    "held_out": lambda served, _: _pairs(served, served.holdout.test).with_columns(
        rating=pl.lit(served.holdout.ratings).cast(pl.Float64).fill_nan(None)
    ),
    "train": lambda served, _: _pairs(served, served.holdout.train),
    "items": lambda served, _: served.items,
    "k": lambda _, k: k,
}


def own_metric(entry: str | Callable[..., Any]) -> Metric:
    try:
        function = resolve_name(entry) if isinstance(entry, str) else entry
        parameters = inspect.signature(function).parameters
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"cannot load metric {entry!r}: {error}") from error
    name = entry if isinstance(entry, str) else function.__name__
    for parameter in parameters.values():
        if parameter.name not in _ARGUMENTS and parameter.default is parameter.empty:
            raise InputError(
                f"metric {name!r} asks for {parameter.name!r}; a metric's parameters are any of "
                f"{', '.join(_ARGUMENTS)}"
            )

    def compute(served: Served, k: int) -> Scores:
        given = {key: make(served, k) for key, make in _ARGUMENTS.items() if key in parameters}
        try:
            return _aligned(function(**given), served)
        except Exception as error:  # the user's own code
            raise InputError(f"metric {name!r} failed: {error!r}") from error

    return Metric(
        name.rpartition(":")[2],
        (inspect.getdoc(function) or "A metric of your own.").partition("\n")[0],
        compute,
        higher_is_better=getattr(function, "higher_is_better", True),
        needs=("training rows",) if "train" in parameters else (),
        reads_held_out="held_out" in parameters,
        in_blocks=False,
    )


def _aligned(result: Any, served: Served) -> Scores:
    table = typed.of_frame(result, "its result")
    (header,) = table.headers()
    if len(header.names) != 2 or not header.find("user_id"):
        raise ValueError(f"it must return `user_id` and one column of numbers, not {header}")
    at = header.find("user_id")[0]
    users, values = map(to_series, next(table.blocks(header, [at, 1 - at], [])))
    places = served.holdout.users.places(as_text(users))
    if (
        (places < 0).any()
        or users.is_duplicated().any()
        or values.cast(pl.Float64).is_infinite().any()
    ):
        raise ValueError("it must return at most one finite number for each user that it was given")
    scores = np.full(len(served), np.nan)
    scores[places] = values.cast(pl.Float64).to_numpy()
    return scores
