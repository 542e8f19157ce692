"""Sum up one dataset's rebalanced models by group."""

from pathlib import Path

import numpy as np
import polars as pl

from recaudit.analyses.representation import representation
from recaudit.errors import InputError
from recaudit.groups.people import People
from recaudit.metrics.registry import ALWAYS
from recaudit.reading.ids import Ids
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.settings import AuditSettings
from recaudit.workflow.steps._files import read, write
from recaudit.workflow.steps._splits import read_holdout


def run(
    *,
    model: str,
    grouping: str,
    settings: AuditSettings,
    people: Path,
    coded: Path,
    scores: list[Path],
    table: Path,
) -> None:
    by_seed = [read(path).partition_by("share", "actual") for path in scores]
    users = Ids.of(pl.concat([parts[0]["user_id"] for parts in by_seed]))
    values = np.full((len(by_seed), len(users), len(by_seed[0]), len(ALWAYS)), np.nan)
    for seed, parts in enumerate(by_seed):
        for at, part in enumerate(parts):
            values[seed, users.places(part["user_id"]), at] = part.select(ALWAYS).to_numpy()
    shares = pl.concat(
        [part.select("k", "share_of", "share", "actual").head(1) for part in by_seed[0]]
    )
    known = People.read(people).only(read_holdout(coded).users.places(users.names))
    (members,) = (one for one in known.groupings if one.name == grouping)
    focus, under = shares["share_of"][0], settings.withheld_under
    members = members.pool(under)
    if focus not in members.groups or len({parts[0]["share_of"][0] for parts in by_seed}) > 1:
        raise InputError(
            "representation: name a group of at least `audit.min_users` users in `value`"
        )
    rows = representation(
        values, shares, pl.Series("metric", ALWAYS), Cohorts([members]), settings.min_users
    )
    rows = rows.sort("metric", "share", descending=[True, False], maintain_order=True)
    write(table, rows.select(pl.lit(model).alias("model"), pl.all()))
