"""One dataset's exact tables, from which its findings are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from recaudit.core.table_names import DATA
from recaudit.evidence.scope import Scope
from recaudit.evidence.setup import Basis, Setup
from recaudit.findings.publishing import ColumnTypes, Policy, step_column
from recaudit.findings.quantities import Amount, Chance, Count
from recaudit.groups.group import Group
from recaudit.groups.groupings import group_of


@dataclass(frozen=True)
class Tables:
    """What exact results and a published report have in common. No row is one user's."""

    setup: Setup
    scope: Scope
    tables: Mapping[str, pl.DataFrame]

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def has(self, name: str) -> bool:
        return name in self.tables and not self[name].is_empty()

    def at_k(self, name: str) -> pl.DataFrame:
        """A table's rows for the first list length."""
        table = self[name]
        return table.filter(pl.col("k").eq_missing(self.k)) if "k" in table.columns else table

    def notes(self, *stages: str) -> pl.DataFrame:
        return self[DATA].filter(pl.col("stage").is_in(stages))

    @property
    def dataset(self) -> str:
        return self.setup.dataset

    @property
    def k(self) -> int | None:
        return self.scope.k

    @property
    def has_lists(self) -> bool:
        return bool(self.setup.roles)

    @property
    def has_groups(self) -> bool:
        return bool((self["findings"]["_kind"] != "everyone").any())

    @cached_property
    def metrics(self) -> dict[str, dict[str, Any]]:
        rows = self["metrics"].filter(pl.col("skipped").is_null())
        return {row["metric"]: row for row in rows.iter_rows(named=True)}

    @property
    def primary(self) -> str:
        return next(iter(self.metrics))

    @property
    def basis(self) -> Basis:
        basis: Basis = self.metrics[self.primary]["basis"]
        return basis

    @property
    def shows_harm(self) -> bool:
        """Is a lower score the system's doing? On weaker evidence a group is only behind."""
        return self.basis in ("offline", "randomised")

    @property
    def behind(self) -> str:
        return "worse off" if self.shows_harm else "behind"

    @property
    def leading(self) -> str:
        """The first of the metrics that say who is served worse."""
        return next(name for name, facts in self.metrics.items() if facts["_leads"])

    @property
    def models(self) -> list[str]:
        return distinct(self["overall"]["model"])

    @property
    def groupings(self) -> list[str]:
        return distinct(self["findings"]["grouping"])

    @property
    def period(self) -> str | None:
        return next(iter(self.notes("period")["reason"]), None)

    def score(self, metric: str | None = None, k: int | None = None) -> str:
        """A metric's name, with its list length if it has one."""
        facts = self.metrics[metric or self.primary]
        return f"{facts['label']}@{k or self.k}" if facts["_at_k"] else str(facts["label"])


@dataclass(frozen=True)
class Figures:
    """A row of an exact table, whose figures come out with their steps."""

    cells: Mapping[str, Any]
    policy: Policy

    def __getitem__(self, name: str) -> Any:
        return self.cells[name]

    @property
    def group(self) -> Group:
        return group_of(self.cells)

    def amount(self, name: str) -> Amount | None:
        value, step = self[name], self[step_column(name)]
        if value is None or step is None:
            return None
        return Amount(value, self.cells.get(f"{name}_low"), self.cells.get(f"{name}_high"), step)

    def count(self, name: str = "users") -> Count:
        return Count(self[name] or 0, self.policy.count_step, self.policy.min_users or 0)

    def chance(self, name: str = "p_adjusted") -> Chance | None:
        return None if self[name] is None else Chance(self[name], not self.policy.min_users)


@dataclass(frozen=True)
class Results(Tables):
    types: Mapping[str, ColumnTypes]  # by table

    @cached_property
    def policy(self) -> Policy:
        grains = {name: facts["_grain"] for name, facts in self.metrics.items()}
        return Policy(self.setup.audit.withheld_under, self.scope.exact_counts, grains)

    def rows(self, name: str, *conditions: Any, **equal: Any) -> list[Figures]:
        """At the first list length. A table that the study lacks has none."""
        if name not in self.tables:
            return []
        table = self.with_steps(name)
        if "k" in table.columns:
            table = table.filter(pl.col("k").eq_missing(self.k))
        return [
            Figures(cells, self.policy)
            for cells in table.filter(True, *conditions, **equal).to_dicts()
        ]

    def with_steps(self, name: str) -> pl.DataFrame:
        if name not in self._stepped:
            self._stepped[name] = self.policy.with_steps(self[name], self.types[name])
        return self._stepped[name]

    @cached_property
    def _stepped(self) -> dict[str, pl.DataFrame]:
        return {}

    def count(self, users: int) -> Count:
        return Count(users, self.policy.count_step, self.policy.min_users or 0)

    @cached_property
    def best(self) -> str:
        """The system with the best mean, of those that are no remedy."""
        remedies = [name for name, role in self.setup.roles.items() if role.remedy]
        rows = self.at_k("overall").filter(~pl.col("model").is_in(remedies), metric=self.primary)
        descending = self.metrics[self.primary]["higher_is_better"]
        return str(rows.sort("mean", descending=descending, nulls_last=True)["model"][0])


def is_group(group: Group) -> pl.Expr:
    """Picks a group's rows."""
    text = pl.List(pl.String)
    return (
        (pl.col("_kind") == group.kind)
        & (pl.col("_columns") == pl.lit(list(group.columns), text))
        & (pl.col("_values") == pl.lit(list(group.values), text))
    )


def distinct(column: pl.Series) -> list:
    return column.unique(maintain_order=True).to_list()
