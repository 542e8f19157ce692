"""Settings of sources, filters, splits, groups and own lists."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _rising(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(numbers)):
        raise ValueError("each number must be larger than the one before")
    return numbers


Edges = Annotated[tuple[float, ...], AfterValidator(_rising)]
Range = Annotated[tuple[float, float], AfterValidator(_rising)]


class Table(Strict):
    """A file with a user column, and how to read it."""

    path: Path = Field(description="Delimited text, the same gzipped, Parquet or RecBole atomic.")
    user: str = Field(default="user_id", description="Column of user ids.")
    encoding: str = Field(
        default="utf-8", description="Text encoding, such as `cp1252` or `utf-16`."
    )
    separator: str | None = Field(
        default=None, min_length=1, description="Unset finds it in the header."
    )
    quote: str = Field(
        default='"', max_length=1, description="Quote character; empty for no quoting."
    )
    escape: str = Field(
        default="", max_length=1, description="Escape character, such as a backslash."
    )
    columns: tuple[str, ...] | None = Field(
        default=None, description="Names for a file with no header."
    )
    malformed: Literal["refuse", "skip"] = Field(
        default="refuse",
        description="What to do with a line of the wrong width. Skips are counted.",
    )

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"unknown text encoding {name!r}") from None
        return name


class Interactions(Table):
    item: str = Field(default="item_id", description="Column of item ids.")
    item_fallback: str | None = Field(
        default=None, description="Column used where `item` is blank."
    )
    rating: str | None = Field(default=None, description="Column of ratings, for `min_rating`.")
    time: str | None = Field(default=None, description="Column of numbers or ISO 8601 times.")
    time_format: str | None = Field(
        default=None, description="Format of other times, as `%d/%m/%Y`."
    )
    part: str | None = Field(
        default=None, description="Column of train / valid / test: a fixed split."
    )


class OwnLists(Table):
    """Top-K lists from another system."""

    item: str = Field(default="item_id", description="Column of item ids.")
    rank: str | None = Field(
        default=None, description="Column of ranks, lowest first. Default `rank`."
    )
    score: str | None = Field(
        default=None, description="Column of scores, highest first, if no `rank`."
    )


class Core(Strict):
    user: int = Field(default=1, ge=1, description="Fewest items that a user may have.")
    item: int = Field(default=1, ge=1, description="Fewest users that an item may have.")


class Sample(Strict):
    by: Literal["user", "row"] = Field(
        default="user", description="Draw whole users, or single rows."
    )
    rows: int = Field(
        default=100_000, ge=1, description="Draw until the sample has this many rows."
    )
    seed: int = Field(default=0, ge=0, description="Fixes the sample, whatever the study's seeds.")


class Filters(Strict):
    """Applied in this order, after repeated pairs are merged."""

    min_rating: float | None = Field(default=None, description="Keep pairs rated at least this.")
    sample: Sample | None = Field(default=None, description="Keep a seeded sample.")
    k_core: Annotated[int, Field(ge=1)] | Core = Field(
        default=1,
        description="Drop users and items with fewer rows until none is left, or {user, item}.",
    )


class Split(Strict):
    method: Literal["random", "temporal", "leave-one-out"] = Field(
        default="random", description="Which of each user's rows are held out."
    )
    valid: float = Field(
        default=0.1, gt=0, lt=1, description="Share of a user's rows for validation."
    )
    test: float = Field(default=0.1, gt=0, lt=1, description="Share of a user's rows for testing.")

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.valid + self.test >= 1:
            raise ValueError("`valid` and `test` must add up to less than 1")
        return self


class Source(Filters):
    """Own files, or changes to the built-in dataset of the same name."""

    base: str | None = Field(default=None, description="Built-in dataset to start from.")
    folder: Path | None = Field(
        default=None,
        description="Where a built-in dataset's files are put. Default `data/raw/NAME`.",
    )
    interactions: Interactions | None = Field(
        default=None, description="The file of user-item rows."
    )
    users: Table | None = Field(default=None, description="The file of user attributes.")
    split: Split | None = Field(
        default=None, description="Default: random, unless `part` fixes it."
    )
    bins: dict[str, Edges] = Field(default={}, description="Overrides the study's `bins` here.")
    ranges: dict[str, Range] = Field(default={}, description="Overrides the study's `ranges` here.")


class Grouping(Strict):
    groups: tuple[str | Annotated[tuple[str, ...], Field(min_length=1)], ...] = Field(
        default=("gender", "age", ("age", "gender")),
        min_length=1,
        description="User columns to compare by; a list is an intersection.",
    )
    bins: dict[str, Edges] = Field(
        default={"age": (20, 40, 60)},
        description="Left-closed edges of numeric columns; `[]` for none.",
    )
    ranges: dict[str, Range] = Field(
        default={"age": (5, 100)},
        description="Lowest and highest valid value; others become `unknown`.",
    )
    missing: tuple[str, ...] = Field(
        default=("null", "na", "n/a", "#n/a", "nan", "\\n", "?", "-"),
        description="Attribute values, in any case, that mean `unknown`, as a blank does.",
    )
    max_groups: int = Field(
        default=100,
        ge=2,
        description="Most groups in one column; an intersection may have ten times this.",
    )

    @property
    def groupings(self) -> dict[str, tuple[str, ...]]:
        """Each grouping's name and columns, in config order."""
        chosen = [(group,) if isinstance(group, str) else group for group in self.groups]
        return {" x ".join(columns): columns for columns in chosen}

    def only(self, columns: tuple[str, ...]) -> Self:
        """These settings for one grouping, with nothing that concerns other columns."""
        bins, ranges = (
            {
                name: value
                for name, value in table.items()
                if name.casefold() in map(str.casefold, columns)
            }
            for table in (self.bins, self.ranges)
        )
        return self.model_copy(update={"groups": (columns,), "bins": bins, "ranges": ranges})
