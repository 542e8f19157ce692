"""Everything that one dataset's audit reads, lined up by user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recaudit.auditing.arrays import Floats
from recaudit.auditing.catalogue import Catalogue, Split
from recaudit.auditing.groupings import Grouping, everyone
from recaudit.auditing.settings import AuditSettings
from recaudit.errors import InputError
from recaudit.metrics import METRICS


class Run(NamedTuple):
    lists: pl.LazyFrame
    metrics: pl.LazyFrame
    record: Mapping[str, Any]  # `family`, `health` and `evaluation`, as in run.json


@dataclass(frozen=True)
class Evidence:
    runs: Mapping[str, Mapping[int, Run]]  # by model, then seed
    catalogue: Catalogue
    splits: Mapping[int, Split]  # by seed
    groupings: Sequence[Grouping]
    settings: AuditSettings

    @property
    def users(self) -> pl.Series:
        return self.catalogue.users.categories

    @cached_property
    def with_everyone(self) -> list[Grouping]:
        return [everyone(len(self.users)), *self.groupings]

    @cached_property
    def covariates(self) -> Floats:
        return np.asarray(np.mean([split.covariates for split in self.splits.values()], axis=0))

    def scores(self, seed: int, k: int) -> Floats:
        """With the axes user, metric, model."""
        scores = np.empty((len(self.users), len(METRICS), len(self.runs)))
        for column, (model, runs) in enumerate(self.runs.items()):
            rows = runs[seed].metrics.filter(pl.col("k") == k).collect()
            if not rows["user_id"].is_sorted():
                rows = rows.sort("user_id")
            if not rows["user_id"].equals(self.users, check_names=False):
                raise InputError(
                    f"{model}, seed {seed}, was scored at k={k} on other users than the rest of "
                    "the study. Delete its user_metrics.parquet and run again."
                )
            scores[:, :, column] = rows.select(METRICS).to_numpy()
        return scores
