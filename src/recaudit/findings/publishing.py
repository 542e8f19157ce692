"""How finely each figure may be shared, by its type.

Every column of numbers in a table has one of the types below, and one that has none is refused.
For users' own data, a figure's step is the larger of two amounts:

- the place of the first digit of its standard error, since finer digits are noise;
- the metric's grain over the number of users, so that the sum behind a mean stays uncertain by more
  than one person adds to it, and subtracting two sums does not give that person's value.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from recaudit.findings.quantities import coarse_chance
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.statistics.arrays import Floats, divide

_BOUND = re.compile(r"_(low|high)(_family)?$")  # a bound has the type of its estimate
_LADDER = np.array([1.0, 2.0, 5.0, 10.0])
_TYPICAL_GRAIN = 3  # as a multiple of the mean, for figures whose spread is not known


class ColumnType:
    """Says how finely the figures of a column may be shared."""


@dataclass(frozen=True)
class Mean(ColumnType):
    """In the unit of its row's metric. `interval` names the estimate that gives its error."""

    interval: str
    rests_on: tuple[str, ...] = ("users",)


@dataclass(frozen=True)
class Relative(ColumnType):
    """The `Mean` in column `of`, as a share of the column `base`."""

    of: str
    base: str


@dataclass(frozen=True)
class Summary(ColumnType):
    """Any other figure about a group's users."""

    rests_on: tuple[str, ...] = ("users",)
    interval: str | None = None
    makers: str | None = None  # for a share: the column that counts the users who add to it


@dataclass(frozen=True)
class Marker(ColumnType):
    name: str


PEOPLE = Marker("a number of users")
ROWS = Marker("a number of the rows of `users`")
P_VALUE = Marker("a p-value")
PLAIN = Marker("not about users, as a setting or a time is")
UNSHARED = Marker("left out of all that is shared")
ColumnTypes = Mapping[str, ColumnType]
COMMON: ColumnTypes = {"k": PLAIN, "position": PLAIN, "users": PEOPLE, "others": PEOPLE}


def grain(values: Floats, min_users: int) -> float:
    """How uncertain a sum of these scores must stay: three standard deviations, or twice the
    distance by which the most extreme user stands out from the next few."""
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0
    distances = np.abs(values - values.mean())
    next_few = np.partition(distances, -min(min_users, len(values)))[-min(min_users, len(values))]
    return float(
        max(3 * np.sqrt(distances @ distances / len(values)), 2 * (distances.max() - next_few))
    )


def estimate_of(name: str) -> str:
    """The column of which this one is a bound, or else this one."""
    return _BOUND.sub("", name)


def step_column(name: str) -> str:
    return f"_step {estimate_of(name)}"


def types_of(table: pl.DataFrame, declared: ColumnTypes) -> dict[str, ColumnType]:
    known = {**COMMON, **declared}
    found = {name: known.get(name) or known.get(estimate_of(name)) for name in table.columns}
    for name, kind in table.schema.items():
        if kind.is_numeric() and not found[name] and not name.startswith("_"):
            raise TypeError(f"the column {name!r} needs a type in its analysis's `columns`")
    return {name: kind for name, kind in found.items() if kind}


def withheld(table: pl.DataFrame, declared: ColumnTypes, min_users: int | None) -> pl.DataFrame:
    """The exact table, less the figures of any group that is so small as to describe a person."""
    if not min_users or "_kind" not in table.columns:
        return table
    types = types_of(table, declared)
    rests_on = {
        name: _rests_on(kind, types) for name, kind in types.items() if kind not in (PLAIN, ROWS)
    }
    if "others" in table.columns:
        rests_on |= {
            name: ("users", "others")
            for name, kind in types.items()
            if kind == UNSHARED and table[name].dtype.is_float()
        }
    sizes = {"others", *(name for columns in rests_on.values() for name in columns)}
    return table.with_columns(
        pl.when(IS_EVERYONE | _enough(columns, min_users)).then(name)
        for name, columns in rests_on.items()
        if name not in sizes
    )


def _rests_on(kind: ColumnType, types: ColumnTypes) -> tuple[str, ...]:
    if isinstance(kind, Relative):
        return _rests_on(types[kind.of], types)
    return kind.rests_on if isinstance(kind, Mean | Summary) else ("users",)


def _enough(columns: tuple[str, ...], min_users: int) -> pl.Expr:
    return pl.all_horizontal(pl.col(name) >= min_users for name in columns)


@dataclass(frozen=True)
class Policy:
    """One dataset's rules. With no `min_users` its data is public, and nothing is rounded."""

    min_users: int | None
    exact_counts: bool
    grains: Mapping[str, float]  # by metric

    @property
    def count_step(self) -> int:
        return 1 if self.exact_counts or not self.min_users else self.min_users

    def with_steps(self, table: pl.DataFrame, declared: ColumnTypes) -> pl.DataFrame:
        """Add each figure's step, which is null where the figure may not be shared."""
        types = types_of(table, declared)
        return table.with_columns(
            pl.Series(step_column(name), self._step(table, name, types), nan_to_null=True)
            for name, kind in types.items()
            if (kind == ROWS or not isinstance(kind, Marker)) and not _BOUND.search(name)
        )

    def published(self, table: pl.DataFrame, declared: ColumnTypes) -> pl.DataFrame:
        """From a table `with_steps`."""
        types = types_of(table, declared)
        shared = [self._shared(table, name, kind) for name, kind in types.items() if self.min_users]
        internal = pl.selectors.starts_with("_") & pl.selectors.numeric()
        unshared = [name for name, kind in types.items() if kind == UNSHARED]
        return table.with_columns(shared).drop(internal, *unshared)

    def _shared(self, table: pl.DataFrame, name: str, kind: ColumnType) -> pl.Expr:
        column = pl.col(name)
        if kind == P_VALUE:
            return column.map_elements(coarse_chance, pl.Float64)
        if kind == PEOPLE:
            nearest = (column / self.count_step).round().cast(pl.Int64) * self.count_step
            return pl.when(column >= self.min_users).then(nearest)
        if kind in (PLAIN, UNSHARED):
            return column
        step = pl.col(step_column(name))
        return ((column / step).round() * step).round_sig_figs(12).cast(table.schema[name])

    def _step(self, table: pl.DataFrame, name: str, types: ColumnTypes) -> Floats:
        def column(title: str) -> Floats:
            return table[title].cast(pl.Float64).to_numpy()

        kind = types[name]
        if not self.min_users:
            return np.zeros(table.height)
        if isinstance(kind, Relative):
            base = np.abs(column(kind.base))
            error, least = (divide(one, base) for one in self._limits(table, kind.of, types))
            # A step of 100% would turn a loss of 60% into a loss of everything.
            largest = _ladder(np.fmax(np.abs(column(name)), 0.2), up=False)
            return np.minimum(_step(error, least), largest)
        if kind == ROWS:
            users = column("users")
            step: Floats = np.ones(table.height)
            if not self.exact_counts:
                step = _ladder(np.fmax(divide(_TYPICAL_GRAIN * column(name), users), 1), up=True)
            return np.where((users > 0) & (users < self.min_users), np.nan, step)
        return _step(*self._limits(table, name, types))

    def _limits(self, table: pl.DataFrame, name: str, types: ColumnTypes) -> tuple[Floats, Floats]:
        """A figure's standard error, and its grain over its users."""
        kind = types[name]
        assert isinstance(kind, Mean | Summary)
        users = (
            table.select(pl.min_horizontal(kind.rests_on)).to_series().cast(pl.Float64).to_numpy()
        )
        users = np.where(users >= (self.min_users or 0), users, np.nan)
        size = np.abs(table[name].cast(pl.Float64).to_numpy())
        error, grains = size / np.sqrt(users), _TYPICAL_GRAIN * size
        if isinstance(kind, Summary) and kind.makers:
            users = np.where(table[kind.makers].to_numpy() >= (self.min_users or 0), users, np.nan)
        if kind.interval:
            error = (
                table[f"{kind.interval}_high"] - table[f"{kind.interval}_low"]
            ).to_numpy() / 3.92
            grains = 3 * error * np.sqrt(users)
        if isinstance(kind, Mean):
            by_metric = table["metric"].replace_strict(
                self.grains, default=None, return_dtype=pl.Float64
            )
            grains = np.where(by_metric.is_null().to_numpy(), grains, by_metric.to_numpy())
            if "_grain" in table.columns:  # a period's own
                grains = np.fmax(grains, table["_grain"].to_numpy())
        return error, grains / users


def _step(error: Floats, least: Floats) -> Floats:
    first_digit = 10.0 ** np.floor(np.log10(np.maximum(error, 1e-12)))
    return np.maximum(first_digit, _ladder(np.maximum(least, 1e-12), up=True))


def _ladder(amounts: Floats, *, up: bool) -> Floats:
    """The next of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** np.floor(np.log10(amounts))
    leading = np.nan_to_num(amounts / power, nan=1).round(9)
    rung = (
        np.searchsorted(_LADDER, leading) if up else np.searchsorted(_LADDER, leading, "right") - 1
    )
    return np.asarray(_LADDER[rung.clip(0, 3)] * power)
