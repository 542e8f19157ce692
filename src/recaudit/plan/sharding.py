"""Into how many shards a study's size cuts its users, and how much each job then holds."""

import math
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from recaudit.config.data import EXTRACTED
from recaudit.errors import InputError
from recaudit.plan.compiler import Plan
from recaudit.plan.runs import Import
from recaudit.plan.sizes import Size, size_of
from recaudit.reading.limits import MOST_OTHER_COLUMNS, MOST_ROWS, refuse_rows
from recaudit.reading.settings import UserRows

# Tests lower it, so that a small study has shards.
_ITEMS_IN_A_SHARD = int(os.environ.get("RECAUDIT_ITEMS_IN_A_SHARD", "25_000_000"))
_MOST_SHARDS = 1000
_MOST_IN_ONE_JOB = 2_000_000_000  # its matrices count rows in 32 bits
_GREATEST_ERROR = 2  # of an estimate of rows; the reader counts them exactly


class Load(NamedTuple):
    """How many of each a job works on."""

    user: float
    event: float
    listed: float  # items in one run's lists
    cell: float  # of the user file
    score: float  # users, once for each run


class Sharding:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._sizes: dict[str, Size] = {}

    @cached_property
    def count(self) -> int:
        """The same for all datasets. Supplied lists need a fixed split, so no shard draws one."""
        if self._needs_all_users or not self._lists:
            return 1
        items = max(self._size(table).items for table in self._tables)
        return min(max(1, math.ceil(items / _ITEMS_IN_A_SHARD)), _MOST_SHARDS)

    @cached_property
    def folders(self) -> list[str]:
        """What follows a dataset's or a run's folder in each shard's paths."""
        return [f"/shard-{at + 1}" for at in range(self.count)] if self.count > 1 else [""]

    @property
    def homes(self) -> Iterator[Path]:
        """The folders that shards lie in."""
        for dataset in self.plan.study.ranked:
            yield Path("data/prepared", dataset)
            for model, seed in product(self.plan.runs, self.plan.replicates(dataset)):
                yield Path("results/runs", dataset, model, f"seed-{seed}")

    def check(self) -> None:
        for table in self._tables:
            size = self._size(table)
            refuse_rows(table.path, int(size.rows / _GREATEST_ERROR))
            if size.rows * _GREATEST_ERROR > MOST_ROWS:
                from recaudit.reading.reader import Reader

                Reader(table, [])  # which refuses by the counts that Parquet files state
            if self._needs_all_users and size.items > _MOST_IN_ONE_JOB:
                raise InputError(
                    f"{table.path} holds about {size.items:,.0f} items, but "
                    f"{self._needs_all_users} needs all users in one job, whose limit is "
                    f"{_MOST_IN_ONE_JOB:,}. Export a sample of the users."
                )

    def load(self, dataset: str, *, of_a_shard: bool) -> Load:
        study = self.plan.study
        outcomes = study.source(dataset).outcomes
        events = self._size(outcomes or study.interactions(dataset))
        people = self._size(study.users(dataset))
        lists = [] if outcomes else list(map(self._size, self._lists))
        users = min(events.users, max([people.rows, *(one.users for one in lists)]) or math.inf)
        trained = users * study.evaluation.depth if self._trains else 0
        whole = Load(
            users,
            events.items,
            max([trained, *(one.items for one in lists)]),
            people.rows * min(people.columns, MOST_OTHER_COLUMNS),
            0 if outcomes else users * len(self.plan.runs) * len(self.plan.replicates(dataset)),
        )
        return Load(*(one / self.count for one in whole)) if of_a_shard else whole

    def _size(self, table: UserRows | None) -> Size:
        key = repr(table)
        if not self._sizes.get(key, Size()).rows:  # a download may have come since
            self._sizes[key] = size_of(table)
        return self._sizes[key]

    @cached_property
    def _trains(self) -> bool:
        return bool(self.plan.names(lambda run: run.training))

    @cached_property
    def _needs_all_users(self) -> str | None:
        """What in the study has to see all users in one job."""
        study = self.plan.study
        if self._trains:
            return "training a model"
        if any(":" in entry for entry in self.plan.metrics):
            return "a metric of your own"
        if any(study.filters(dataset).need_all_users for dataset in study.ranked):
            return "`sample` or `k_core`"
        return None

    @cached_property
    def _lists(self) -> list[UserRows]:
        sources = [run.source for run in self.plan.runs.values() if isinstance(run.source, Import)]
        return [table for one in sources for table in (one.lists, one.validation) if table]

    @cached_property
    def _tables(self) -> list[UserRows]:
        """But for downloads, which are not there when the run starts: every job must plan alike."""
        events = map(self.plan.study.interactions, self.plan.study.ranked)
        return [one for one in (*events, *self._lists) if not one.path.is_relative_to(EXTRACTED)]


def number_of(folder: str) -> int:
    """A shard's place, from 0."""
    return int(folder.rpartition("-")[2]) - 1 if folder else 0
