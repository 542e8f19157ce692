"""A re-ranked run: its strength, chosen on validation lists, and its lists."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recaudit.core import chance
from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.groups.groupings import Grouping
from recaudit.lists import selection
from recaudit.lists.rerankers import RERANKERS, Material, combined
from recaudit.lists.settings import METHODS, Reranking
from recaudit.metrics import registry
from recaudit.metrics.base import Served


class Reranked(NamedTuple):
    lists: TopLists
    validation: TopLists | None
    strength: float
    tried: list[dict[str, float | None]]
    chosen: dict[str, str]  # for `best_per_group`: each group's run


def rerank(
    settings: Reranking,
    parents: Sequence[TopLists],
    validations: Sequence[TopLists],
    material: Material,
    seed: int,
    grouping: Grouping | None = None,
) -> Reranked:
    validated = all(lists.items.size for lists in validations)
    if not validated and (grouping or len(settings.strengths) > 1):
        raise InputError("choosing needs validation lists, and a run that it starts from has none")
    trial = replace(material, holdout=material.holdout.for_validation(seed))
    choice, chosen = None, {}
    if grouping:
        scores = [selection.validation_ndcg(trial.holdout, lists) for lists in validations]
        by_group = selection.best_per_group(scores, grouping)
        choice = by_group[grouping.codes]
        chosen = {
            group: settings.parents[at] for group, at in zip(grouping.groups, by_group, strict=True)
        }

    def applied(runs: Sequence[TopLists], to: Material, strength: float) -> TopLists:
        if not strength:
            return runs[0]
        if choice is None:
            return RERANKERS[settings.method](runs[0], to, strength)
        moved = chance.lots(len(choice), seed, chance.SAMPLE) / 2.0**64 <= strength
        return combined(runs, choice * moved)

    strength, tried = settings.strengths[0], list[dict[str, float | None]]()
    if len(settings.strengths) > 1:
        strength, tried = _choose(settings, trial, lambda one: applied(validations, trial, one))
    validation = applied(validations, trial, strength) if validated else None
    return Reranked(applied(parents, material, strength), validation, strength, tried, chosen)


def _choose(
    settings: Reranking, trial: Material, lists_at: Callable[[float], TopLists]
) -> tuple[float, list[dict[str, float | None]]]:
    """The best at the method's aim among those within the budget, which the parent always is."""
    name, judged = METHODS[settings.method][0], np.flatnonzero(trial.holdout.held_out)
    aim, strengths, accuracy, aims = registry.load(name), sorted({0.0, *settings.strengths}), [], []
    for strength in strengths:
        lists = lists_at(strength)
        served = Served(
            trial.holdout.only(judged),
            lists.only(judged),
            None,
            Labelling.of(trial.items, "category", lists.names),
        )
        accuracy.append(float(np.nanmean(selection.validation_ndcg(trial.holdout, lists))))
        possible = served.categories or "categories" not in aim.needs
        aims.append(
            float(np.nanmean(np.abs(aim.compute(served, trial.ks[0])))) if possible else 0.0
        )
    merits = [
        (value if aim.higher_is_better else -value)
        if score >= (1 - settings.budget) * accuracy[0]
        else None
        for value, score in zip(aims, accuracy, strict=True)
    ]
    tried: list[dict[str, float | None]] = [
        {"strength": strength, "valid_ndcg": score, "valid_aim": value}
        for strength, score, value in zip(strengths, accuracy, aims, strict=True)
    ]
    return strengths[selection.best(merits)], tried
