"""A re-ranked run: what validation lists choose for it, and its lists."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from recaudit.core import chance
from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.top_lists import TopLists
from recaudit.groups.groupings import Grouping
from recaudit.lists import selection
from recaudit.lists.rerankers import RERANKERS, Material, combined
from recaudit.lists.settings import METHODS, Reranking
from recaudit.metrics import registry
from recaudit.metrics.base import Scores, Served

Parents = NDArray[np.integer] | None  # for `best_per_group`: the run that each user's list is from
Tried = list[dict[str, float | None]]


class ValidationShard(NamedTuple):
    """One shard's validation rows, and each parent's lists for them."""

    material: Material
    lists: Sequence[TopLists]
    users: slice  # among those of all shards


class Choice(NamedTuple):
    strength: float
    tried: Tried
    chosen: dict[str, str]  # for `best_per_group`: each group's run
    parents: Parents = None


def reranked(
    method: str, runs: Sequence[TopLists], to: Material, strength: float, parents: Parents = None
) -> TopLists:
    if not strength:
        return runs[0]
    if parents is None:
        return RERANKERS[method](runs[0], to, strength)
    return combined(runs, parents)


def choose(
    settings: Reranking,
    trials: Callable[[], Iterable[ValidationShard]],
    seed: int,
    grouping: Grouping | None = None,
) -> Choice:
    """`trials` go through the shards, and are not asked for where there is nothing to choose."""
    parents: dict[float, Parents] = dict.fromkeys(sorted({0.0, *settings.strengths}))
    chosen = {}
    if grouping:
        scores = [
            [selection.validation_ndcg(one.material.holdout, lists) for lists in one.lists]
            for one in trials()
        ]
        by_group = selection.best_per_group(np.hstack(scores), grouping)
        chosen = {
            group: settings.parents[at] for group, at in zip(grouping.groups, by_group, strict=True)
        }
        best = by_group.astype(np.int16)[grouping.codes]
        lots = chance.lots(len(best), seed, chance.SAMPLE) / 2.0**64
        parents = {strength: best * (lots <= strength) for strength in parents}
    strength, tried = settings.strengths[0], Tried()
    if len(settings.strengths) > 1:
        strength, tried = _best_strength(settings, trials(), parents)
    return Choice(strength, tried, chosen, parents[strength])


def _best_strength(
    settings: Reranking, trials: Iterable[ValidationShard], parents: dict[float, Parents]
) -> tuple[float, Tried]:
    """The best at the method's aim among those within the budget, which the parent always is."""
    aim, strengths = registry.load(METHODS[settings.method][0]), list(parents)
    by_user: dict[float, list[Scores]] = {strength: [] for strength in strengths}
    for material, runs, users in trials:
        holdout = material.holdout
        judged = np.flatnonzero(holdout.held_out)
        for strength, own in parents.items() if len(judged) else ():
            own = None if own is None else own[users]
            lists = reranked(settings.method, runs, material, strength, own)
            categories = Labelling.of(material.items, "category", lists.names)
            served = Served(holdout.only(judged), lists.only(judged), None, categories)
            possible = categories or "categories" not in aim.needs
            missed = aim.compute(served, material.ks[0]) if possible else np.zeros(len(judged))
            ndcg = selection.validation_ndcg(holdout, lists)[judged]
            by_user[strength].append(np.stack([ndcg, np.abs(missed)]))
    accuracy, aims = np.array(
        [np.nanmean(np.hstack(one), 1) for one in by_user.values()]
    ).T.tolist()
    merits = [
        (value if aim.higher_is_better else -value)
        if score >= (1 - settings.budget) * accuracy[0]
        else None
        for value, score in zip(aims, accuracy, strict=True)
    ]
    tried: Tried = [
        {"strength": strength, "valid_ndcg": score, "valid_aim": value}
        for strength, score, value in zip(strengths, accuracy, aims, strict=True)
    ]
    return strengths[selection.best(merits)], tried
