"""Settings of the user's files, and of filters and splits."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, WrapValidator

from recaudit.core.settings import REQUIRED, Bounds, Strict, Word, setting
from recaudit.reading.settings import TableFile, UserRows


@dataclass(frozen=True, kw_only=True)
class UserFile(UserRows):
    birth_date: str | None = setting(None, "Column of birth dates or years, which gives `age`.")
    age_on: date | None = setting(
        None, "The day on which ages are taken. Default: the cut-off, or the last interaction."
    )


@dataclass(frozen=True, kw_only=True)
class TimedRows(UserRows):
    time: str | None = setting(None, "Column of numbers or times.")
    time_zone: str = setting("UTC", "Zone of the times, and of a cut-off, that give none.")

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            ZoneInfo(self.time_zone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"unknown time zone {self.time_zone!r}; write Europe/Madrid") from None


@dataclass(frozen=True, kw_only=True)
class ItemRows(TimedRows):
    item: str = setting(
        "item_id", "Column of item ids, or of arrays of them; `recs.sku` names a field of records."
    )
    item_separator: str | None = setting(
        None, "What joins several ids in one cell; empty if each cell is one id."
    )


@dataclass(frozen=True, kw_only=True)
class InteractionsFile(ItemRows):
    item_fallback: str | None = setting(None, "Column used where `item` is blank.")
    rating: str | None = setting(None, "Column of ratings, for `min_rating` and `graded_ndcg`.")
    via: str | None = setting(
        None, "Column of how the user reached the item. Default `via`, if there is one."
    )
    part: str | None = setting(None, "Column of train / valid / test: a fixed split.")
    held_out: bool = setting(False, "Every row is a test row, for lists that were made elsewhere.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.held_out and self.part:
            raise ValueError("`held_out` makes every row a test row, so remove it or `part`")

    @property
    def fixes_split(self) -> bool:
        return bool(self.part or self.held_out)


@dataclass(frozen=True, kw_only=True)
class ItemFile(TableFile):
    item: str = setting("item_id", "Column of item ids.")
    categories: str | None = setting(
        None, "Column of categories, as lists or text. Default `categories`, if there is one."
    )
    category_separator: str | None = setting(
        None,
        "What joins categories in text. Default `|`, or commas with no space after them.",
        min_length=1,
    )
    provider: str | None = setting(
        None, "Column of providers. Default `provider`, if there is one."
    )


@dataclass(frozen=True, kw_only=True)
class OwnLists(ItemRows):
    """Top-K lists from another system. With `time`, a user may have several."""

    rank: str | None = setting(None, "Column or field of ranks, lowest first. Default `rank`.")
    score: str | None = setting(None, "Column or field of scores, highest first, if no `rank`.")


@dataclass(frozen=True, kw_only=True)
class OutcomeFile(TimedRows):
    """What users did, as measured elsewhere: a row for each or, with `time`, any number."""

    measures: tuple[str, ...] = setting(
        (), "Columns of numbers, or of arrays of clicked items. The first is primary."
    )
    ratios: dict[str, tuple[str, str]] = setting(
        {}, "Further measures by name, each the sum of one column over the sum of another."
    )
    lower_is_better: tuple[str, ...] = setting((), "The measures and ratios that count a harm.")
    arm: str | None = setting(None, "Column of each user's arm in an experiment.")
    shares: dict[Word, Annotated[float, Field(gt=0)]] = setting(
        {}, "Each arm's planned share of the users. Default: the nearest usual split."
    )
    before: dict[str, str] = setting({}, "By measure, the column of its value before the test.")
    context: tuple[str, ...] = setting(
        (), "Columns, such as the surface, whose mix may explain a gap.", max_length=4
    )
    item: str | None = setting(None, "Column of the item that was shown, or of a slate's array.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.quotients:
            raise ValueError("name the columns to audit in `measures` or `ratios`")
        if len(self.quotients) < len(self.measures) + len(self.ratios):
            raise ValueError("each of `measures` and `ratios` needs a name of its own")
        for key in ("lower_is_better", "before"):
            if stray := set(getattr(self, key)) - set(self.quotients):
                raise ValueError(
                    f"`{key}` names {min(stray)!r}, which is not in `measures`: "
                    f"{', '.join(map(repr, self.quotients))}"
                )
        if self.shares and not self.arm:
            raise ValueError("`shares` needs the column `arm`")

    @property
    def quotients(self) -> dict[str, tuple[str, ...]]:
        """Each measure's column, and that of its denominator if it has one."""
        return {**{name: (name,) for name in self.measures}, **self.ratios}


@dataclass(frozen=True, kw_only=True)
class LiveByUser(Strict):
    column: str = setting(REQUIRED, "The user column that names the model each user was shown.")


Live = str | LiveByUser


@dataclass(frozen=True, kw_only=True)
class Core(Strict):
    user: int = setting(1, "Fewest items that a user may have.", ge=1)
    item: int = setting(1, "Fewest users that an item may have.", ge=1)


@dataclass(frozen=True, kw_only=True)
class Sampling(Strict):
    by: Literal["user", "row"] = setting("user", "Draw whole users, or single rows.")
    rows: int = setting(100_000, "Draw until the sample has this many rows.", ge=1)
    seed: int = setting(0, "Fixes the sample, whatever the study's seeds.", ge=0)


@dataclass(frozen=True, kw_only=True)
class Filters(Strict):
    """Applied in this order, after repeated pairs are merged."""

    min_rating: float | None = setting(None, "Keep pairs rated at least this.")
    sample: Sampling | None = setting(None, "Keep a seeded sample.")
    k_core: Annotated[int, Bounds(1)] | Core = setting(
        1, "Drop users and items with fewer rows until none is left, or {user, item}."
    )

    @property
    def core(self) -> Core:
        core = self.k_core
        return Core(user=core, item=core) if isinstance(core, int) else core

    @property
    def need_all_users(self) -> bool:
        return bool(self.sample) or self.core.item > 1


def _moment(value: Any, parse: Callable[[Any], Any]) -> Any:
    try:
        return parse(value)
    except ValueError:
        raise ValueError(f"give a date such as 2026-09-01, or a number, not {value!r}") from None


Moment = Annotated[float | datetime, Field(union_mode="left_to_right"), WrapValidator(_moment)]


@dataclass(frozen=True, kw_only=True)
class Splitting(Strict):
    method: Literal["random", "temporal", "leave-one-out", "cutoff", "k-fold"] = setting(
        "random", "Which rows are held out."
    )
    valid: float = setting(0.1, "Share of a user's rows for validation.", gt=0, lt=1)
    test: float = setting(0.1, "Share of a user's rows for testing.", gt=0, lt=1)
    test_from: Moment | None = setting(None, "For `cutoff`: rows from this time on are tested.")
    valid_from: Moment | None = setting(None, "For `cutoff`: an earlier time that starts `valid`.")
    folds: int = setting(5, "For `k-fold`: the number of folds.", ge=2, le=50)

    def __post_init__(self) -> None:
        if self.valid + self.test >= 1:
            raise ValueError("`valid` and `test` must add up to less than 1")
        if self.method == "cutoff" and self.test_from is None:
            raise ValueError("a cut-off needs `test_from`, such as 2026-09-01")
        if self.method != "cutoff" and (self.test_from, self.valid_from) != (None, None):
            raise ValueError("`test_from` and `valid_from` need `method: cutoff`")
