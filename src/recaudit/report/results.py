"""A study's results, and the conventions for naming things in them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

METRICS = {"ndcg": "NDCG", "recall": "Recall", "precision": "Precision", "mrr": "MRR", "hit": "Hit"}
MARK = "†"
MARK_NOTE = f"{MARK} Did not train well: no better than Pop, or still improving at its epoch limit."
MARKED = pl.when("flagged").then(pl.col("model") + MARK).otherwise("model").alias("model")
MEASURABLE = pl.col("value").is_not_null() & (pl.col("groups") > 1)  # rows of `disparity`
COMPARED = ~pl.col("verdict").is_in(["too few", "not compared"])


@dataclass(frozen=True)
class Results:
    """The summary tables by name, and `training`: every run's epochs. No row is one user's."""

    tables: Mapping[str, pl.DataFrame]

    def __getitem__(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def covers(self, topic: str) -> bool:
        """Every study has every section and view, but for that of mitigations."""
        return topic != "mitigation" or topic in self.tables

    def of(self, dataset: str) -> Self:
        return type(self)({n: t.filter(dataset=dataset) for n, t in self.tables.items()})

    @property
    def datasets(self) -> list[str]:
        return distinct(self["overall"]["dataset"])

    @property
    def groupings(self) -> list[str]:
        return distinct(self["groups"]["grouping"])

    @property
    def k(self) -> int:
        """The list length of the primary metric, NDCG."""
        return int(self["groups"].filter("primary")["k"][0])

    @property
    def score(self) -> str:
        return f"{METRICS['ndcg']}@{self.k}"

    @property
    def digits(self) -> int:
        """Decimals to print. Sparse data give scores so low that three would hide the gaps."""
        return 3 if (self["overall"].filter(metric="ndcg", k=self.k)["mean"] >= 0.05).any() else 4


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
