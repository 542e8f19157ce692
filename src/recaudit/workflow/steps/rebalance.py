"""Fit one model on each share of a group's rows, and score every user from their own history."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from recaudit.core.trials import read_trials, winner
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.groups import groupings
from recaudit.groups.groupings import Grouping
from recaudit.metrics import registry as metric_registry
from recaudit.metrics.scoring import lengths_for, score_users
from recaudit.models import registry
from recaudit.training.evaluation import Evaluation
from recaudit.training.fitting import Trainer, final_task
from recaudit.training.machine import choose_device, tune_process
from recaudit.training.rebalancing import group_to_vary, rebalanced
from recaudit.training.settings import Representation
from recaudit.training.tensor_split import Split
from recaudit.workflow.steps._files import read, write
from recaudit.workflow.steps._splits import read_holdout


def run(
    *,
    wanted: Representation,
    grouping: str,
    k: list[int] | None,
    model: str,
    settings: dict[str, Any],
    seed: int,
    evaluation: Evaluation,
    repeats: bool,
    split: Path,
    coded: Path,
    groups: Path,
    trials: list[Path],
    scores: Path,
) -> None:
    tune_process(model, choose_device("cpu"))
    holdout, data = read_holdout(coded, repeats), Split.read(split, repeats=repeats)
    members = groupings.from_frame(read(groups).filter(grouping=grouping))
    if not members:
        raise InputError(f"representation.group: {groups.parent.name} has no grouping {grouping!r}")
    rows = np.bincount(members[0].codes, holdout.profile_size) * members[0].named
    focus = _focus(members[0], rows / rows.sum(), wanted.value)
    sides = np.where(members[0].known, members[0].codes == focus, -1)
    model_class, task = registry.load(model), final_task(data, evaluation.negatives, seed)
    tuned = winner(read_trials(trials)).settings if trials else {}
    chosen = TypeAdapter(model_class.Settings).validate_python(settings | tuned)
    trainer = Trainer(model_class, model_class.completed(chosen, data.train), seed)
    metrics = {name: metric_registry.load(name) for name in metric_registry.ALWAYS}
    tables, today = [], float(rows[focus] / rows.sum())
    for share, actual in [*((one, False) for one in sorted({*wanted.shares, 0.5})), (today, True)]:
        fitted = trainer.refit(rebalanced(data.train, sides, share, seed), 1)
        fitted.for_users(data.train)
        items = np.full((len(holdout.users), evaluation.depth), -1, np.int32)
        for part in task.lists(fitted, evaluation.depth, everyone=False):
            items[part.users.numpy()] = part.items.numpy()
        lists, first = TopLists(items, holdout.items.names), lengths_for(k, None, model)[:1]
        (table,) = score_users(
            holdout, lists, metrics, first, negatives=evaluation.negatives
        ).frames(holdout.users.names.filter(holdout.held_out > 0))
        described = {
            "share_of": pl.lit(members[0].groups[focus]),
            "share": pl.lit(share),
            "actual": pl.lit(actual),
        }
        tables.append(table.select("user_id", "k", *metrics, **described))
    write(scores, pl.concat(tables))


def _focus(grouping: Grouping, shares: np.ndarray, value: str | None) -> int:
    names = [group.casefold() for group in grouping.groups]
    if np.count_nonzero(shares) < 2:
        raise InputError(
            f"representation.group: {grouping.name!r} needs two groups with training rows"
        )
    if value is None:
        return group_to_vary(shares)
    if value.casefold() not in names or not shares[names.index(value.casefold())]:
        raise InputError(
            f"representation.value: {grouping.name!r} has no group {value!r} with training rows"
        )
    return names.index(value.casefold())
