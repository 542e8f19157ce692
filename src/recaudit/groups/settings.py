"""Settings that turn users' columns into groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field

from recaudit.core.settings import Strict, Word, setting
from recaudit.reading.settings import column_key

T = TypeVar("T")
DEFAULT_GROUPS = ("gender", "age", ("age", "gender"))
BEHAVIOURS = ("activity", "taste", "history")
DEFAULT_MISSING = ("null", "none", "na", "n/a", "#n/a", "nan", "\\n", "?", "-")
_BINS: dict[str, Any] = {"age": (20, 40, 60)}
_RANGES: dict[str, Any] = {"age": (5, 100)}


def _rising(edges: tuple[Any, ...]) -> tuple[Any, ...]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("each number must be larger than the one before")
    return edges


Edges = Annotated[tuple[float, ...] | tuple[date, ...], AfterValidator(_rising)]
Range = Annotated[tuple[float, float] | tuple[()], AfterValidator(_rising)]
Values = tuple[Word, ...] | dict[Word, tuple[Word, ...] | Word]
ColumnNames = str | Annotated[tuple[str, ...], Field(min_length=1)]


def columns_of(group: ColumnNames) -> tuple[str, ...]:
    return (group,) if isinstance(group, str) else group


def same_columns(columns: Iterable[str]) -> tuple[str, ...]:
    """What two spellings of one grouping have in common."""
    return tuple(map(column_key, columns))


def for_column(by_column: Mapping[str, T], name: str) -> T | None:
    return {column_key(key): value for key, value in by_column.items()}.get(column_key(name))


@dataclass(frozen=True, kw_only=True)
class GroupSettings(Strict):
    groups: tuple[ColumnNames, ...] = setting(
        DEFAULT_GROUPS,
        "User columns to compare by, or `activity`, `taste` and `history`, which need none. A "
        "list is an intersection.",
        min_length=1,
    )
    bins: dict[str, Edges] = setting(
        _BINS, "Left-closed edges of columns of numbers or dates; `[]` for none."
    )
    ranges: dict[str, Range] = setting(
        _RANGES, "Lowest and highest valid value; others become `unknown`. `[]` for none."
    )
    values: dict[str, Values] = setting(
        {}, "By column: its values in order, or each group with the values that it merges."
    )
    missing: tuple[Word, ...] = setting(
        DEFAULT_MISSING,
        "Values, in any case, that mean `unknown`. By default `NA` is kept among codes of places.",
    )
    cluster: str | None = setting(
        None, "User column, such as a household, whose users are not independent of each other."
    )
    max_groups: int = setting(
        100, "Most groups in one column; an intersection may have ten times this.", ge=2
    )

    def __post_init__(self) -> None:
        """Edges and limits for one column leave the other columns' defaults in place."""
        if len(self.groupings) < len(set(map(columns_of, self.groups))):
            raise ValueError("groups: a column's name reads as another's intersection; rename it")
        object.__setattr__(self, "bins", _BINS | self.bins)
        object.__setattr__(self, "ranges", _RANGES | self.ranges)

    @property
    def groupings(self) -> dict[str, tuple[str, ...]]:
        """Each grouping's name and columns, in config order."""
        return {" x ".join(columns): columns for columns in map(columns_of, self.groups)}

    @property
    def chosen(self) -> list[str]:
        """The groupings that the user asked for. The default ones are used where they exist."""
        count = len(DEFAULT_GROUPS)
        return list(self.groupings)[count * (self.groups[:count] == DEFAULT_GROUPS) :]

    def spelling(self, columns: tuple[str, ...]) -> tuple[str, ...] | None:
        """The grouping of these columns as the study spells it, if it has one."""
        return {same_columns(own): own for own in self.groupings.values()}.get(
            same_columns(columns)
        )

    def with_grouping(self, columns: tuple[str, ...]) -> Self:
        return self if self.spelling(columns) else replace(self, groups=(*self.groups, columns))

    def only(self, columns: tuple[str, ...]) -> Self:
        """These settings for one grouping, with nothing that concerns other columns."""

        def concerned(table: dict[str, Any]) -> dict[str, Any]:
            return {
                k: value for k, value in table.items() if column_key(k) in same_columns(columns)
            }

        tables: Any = {
            name: concerned(getattr(self, name)) for name in ("bins", "ranges", "values")
        }
        return replace(self, groups=(columns,), cluster=None, **tables)
