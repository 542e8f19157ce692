"""One dataset's results, and the conventions for naming things in them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from recaudit.core.table_names import DATA
from recaudit.metrics.registry import COUNT_FREE
from recaudit.render.blurring import blurred
from recaudit.render.context import Context

MARK = "†"
MARK_NOTE = (
    f"{MARK} Did not train well: not clearly better than Pop, or still improving at its epoch "
    "limit."
)
MARKED = pl.when("flagged").then(pl.col("model") + MARK).otherwise("model").alias("model")
MEASURABLE = pl.col("value").is_not_null() & (pl.col("groups") > 1)  # rows of `disparity`
COMPARED = ~pl.col("verdict").is_in(["too few", "not compared"])
GROUP_KEY = ["grouping", "group"]
Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """The summary tables by name, and `training`: every run's epochs. No row is one user's."""

    dataset: str
    tables: Mapping[str, pl.DataFrame]
    context: Context
    rounded: bool = False  # so that no withheld figure follows by subtraction

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def has(self, name: str) -> bool:
        return name in self.tables and not self[name].is_empty()

    def notes(self, *stages: str) -> pl.DataFrame:
        return self[DATA].filter(pl.col("stage").is_in(stages))

    @cached_property
    def metrics(self) -> dict[str, Row]:
        rows = self["metrics"].filter(pl.col("skipped").is_null())
        return {row["metric"]: row for row in rows.iter_rows(named=True)}

    @property
    def primary(self) -> str:
        return next(iter(self.metrics))

    @property
    def leading(self) -> str:
        """The metric that says who is served worse."""
        return COUNT_FREE if self.has_lists else self.primary

    @property
    def has_lists(self) -> bool:
        return bool(self.context.roles)

    @cached_property
    def k(self) -> int:
        """The first list length, or 0 for outcomes that were measured elsewhere."""
        return int(self["overall"]["k"][0])

    @cached_property
    def findings(self) -> pl.DataFrame:
        return self["findings"].filter(k=self.k)

    @property
    def models(self) -> list[str]:
        return distinct(self["overall"]["model"])

    @property
    def best(self) -> Row:
        """The row of `overall` for the highest-scoring model that is no remedy."""
        remedies = [name for name, role in self.context.roles.items() if role.remedy]
        rows = self["overall"].filter(~pl.col("model").is_in(remedies), metric=self.primary)
        return rows.filter(k=self.k).sort("mean", descending=True).row(0, named=True)

    @property
    def groupings(self) -> list[str]:
        return distinct(self["groups"]["grouping"])

    @property
    def users(self) -> int:
        return int(self["profiles"]["users"][0])

    @property
    def period(self) -> str | None:
        return next(iter(self.notes("period")["reason"]), None)

    def score(self, metric: str | None = None, k: int | None = None) -> str:
        label = self.metrics[metric or self.primary]["label"]
        return f"{label}@{k or self.k}" if self.k else label

    @cached_property
    def digits(self) -> int:
        """Decimals to print. Sparse data give scores so low that three would hide the gaps."""
        means = self["overall"].filter(metric=self.primary, k=self.k)["mean"].abs()
        return 1 if (means >= 50).any() else 3 if (means >= 0.05).any() else 4

    @cached_property
    def ranks(self) -> pl.DataFrame:
        """Each group's `rank` by how much it matters: harms first, then the nearest to one."""
        by_group = self.findings.group_by(GROUP_KEY, maintain_order=True).agg(
            worse=(pl.col("verdict") == "worse").any(),
            p=pl.col("p_value").filter(pl.col("metric") == self.leading, pl.col("gap") < 0).min(),
            size=pl.col("users").max(),
        )
        ordered = by_group.sort(
            ~pl.col("worse"), "p", -pl.col("size"), nulls_last=True, maintain_order=True
        )
        return ordered.select(GROUP_KEY).with_row_index("rank")


def by_dataset(
    tables: Mapping[str, pl.DataFrame], contexts: Mapping[str, Context]
) -> dict[str, Results]:
    found = {}
    for name, context in contexts.items():
        own = {table: rows.filter(dataset=name) for table, rows in tables.items()}
        safe = blurred(own, context.audit.withheld_under)
        found[name] = Results(name, safe or own, context, rounded=bool(safe))
    return found


def distinct(column: pl.Series) -> list:
    return column.unique(maintain_order=True).to_list()


def file_names(names: Iterable[str]) -> dict[str, str]:
    """A different, harmless file name for each of these names."""
    taken: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[\W_]+", "-", name.lower())[:50].strip("-") or "grouping"
        while stem in taken.values():
            stem += "_"
        taken[name] = stem
    return taken
