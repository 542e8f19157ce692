from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import worlds
from scipy import sparse

from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.lists import reranked as reranking
from recaudit.lists.rerankers import Material, calibrate, fill
from recaudit.lists.selection import best_per_group
from recaudit.lists.settings import METHODS, Reranking
from recaudit.metrics import registry
from recaudit.metrics.base import Served


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    world = worlds.invented(rng, np.arange(400) < 200)
    world.valid = worlds.drawn(~(world.train | world.test) * np.float32(1), np.full(400, 5), rng)
    popular = np.log(world.train.mean(0) + 1e-3) + rng.gumbel(size=world.test.shape) / 3
    trial = replace(world, test=world.valid, valid=None)
    tops = [one.lists(popular + 2.5 * one.test) for one in (world, trial)]
    runs, holdout = world.runs({"m": tops[0]}), world.holdout()
    return Material(holdout, runs.items, [10]), *(
        TopLists(top, holdout.items.names) for top in tops
    )


def reranked(shop, method, strength, lists=None, material=None, **more):
    settings = Reranking(of="m", method=method, strength=strength, **more)
    material = material or shop[0]
    trial = replace(material, holdout=material.holdout.for_validation(1))
    shard = reranking.ValidationShard(trial, [shop[2]], slice(None))
    choice = reranking.choose(settings, lambda: [shard], 1)
    made = reranking.reranked(method, [lists or shop[1]], material, choice.strength)
    return SimpleNamespace(lists=made, **choice._asdict())


@pytest.mark.parametrize("method", ["calibrate", "popularity"])
def test_strength_runs_from_the_parent_to_the_aim_and_test_rows_play_no_part(shop, method):
    material, parent, _ = shop
    categories = Labelling.of(material.items, "category", parent.names)
    made = [reranked(shop, method, strength).lists for strength in (0, 0.5, 1)]
    aims = [
        np.nanmean(
            registry.load(METHODS[method][0]).compute(
                Served(material.holdout, one, None, categories), 10
            )
        )
        for one in made
    ]
    assert (made[0].items == parent.items).all()
    assert aims[0] > aims[1] > aims[2] < aims[0] / 2
    assert (np.sort(made[2].items) == np.sort(parent.items)).all()
    blind = replace(material, holdout=replace(material.holdout, test=sparse.csr_array((400, 1000))))
    assert (
        reranked(shop, method, (0.2, 0.5), material=blind).lists.items
        == reranked(shop, method, (0.2, 0.5)).lists.items
    ).all()


def test_calibration_worked_on_paper(shop):
    """A history of one war film and one love story gets one of each, in the parent's order."""
    names = pl.Series(["a", "b", "c", "d", "e", "f"])
    items = pl.DataFrame(
        {"item_id": names, "categories": [["war"], ["love"], ["war"], ["war"], ["art"], ["love"]]}
    )
    holdout = replace(shop[0].holdout, train=sparse.csr_array([[1.0, 1, 0, 0, 0, 0]]))
    parent = TopLists(np.array([[2, 3, 4, 5]], np.int32), names)
    assert calibrate(parent, Material(holdout, items, [2]), 0.9).items.tolist() == [[2, 5, 3, 4]]
    with pytest.raises(InputError, match="Supply longer lists"):
        calibrate(parent, Material(holdout, items, [4]), 0.9)


def test_the_strength_is_the_best_within_the_budget(shop):
    for budget in (0.0, 0.1, 1.0):
        made = reranked(shop, "calibrate", (0.2, 0.5, 1), budget=budget)
        floor = (1 - budget) * made.tried[0]["valid_ndcg"]
        assert made.strength == max(
            one["strength"] for one in made.tried if one["valid_ndcg"] >= floor
        )
    assert made.strength == 1 > reranked(shop, "calibrate", (0.2, 0.5, 1), budget=0.1).strength


def test_fill_adds_the_most_popular_items_that_are_neither_seen_nor_listed(shop):
    material, parent, _ = shop
    cut = np.where(np.arange(100) < np.arange(400)[:, None] % 7, parent.items, -1).astype(np.int32)
    filled = reranked(shop, "fill", 1, TopLists(cut, parent.names)).lists.items
    order = np.argsort(-material.holdout.popularity, kind="stable")
    for user in range(0, 400, 25):
        own = [item for item in cut[user] if item >= 0]
        taken = {*own, *material.holdout.seen[[user]].indices}
        assert filled[user].tolist() == (own + [item for item in order if item not in taken])[:100]


def test_fill_looks_further_for_a_busy_user_alone_and_needs_training_rows(shop):
    material, parent, _ = shop
    order = np.argsort(-material.holdout.popularity, kind="stable")
    train = np.zeros((400, 1000), np.float32)
    train[0, order[:998]] = 1
    empty = TopLists(np.full((400, 3), -1, np.int32), parent.names)

    def filled(train):
        rows = {"train": sparse.csr_array(train), "valid": sparse.csr_array(train * 0)}
        rows["popularity"] = material.holdout.popularity * train.any()
        return fill(empty, replace(material, holdout=replace(material.holdout, **rows)), 1).items

    assert filled(train)[:2].tolist() == [[*order[998:], -1], [*order[:3]]]
    with pytest.raises(InputError, match="needs training rows"):
        filled(train * 0)


def test_a_group_leaves_the_best_run_only_for_a_clearly_better_one():
    rng, groups = np.random.default_rng(0), worlds.grouping("g", np.arange(3000) % 3)
    first = rng.random(3000)
    gains = np.array([-0.2, 0.1, 0.0])[groups.codes] + rng.normal(0, 0.2, 3000)
    assert best_per_group([first, first + gains], groups).tolist() == [0, 1, 0]
    moved = [len(set(best_per_group(list(rng.random((3, 3000))), groups))) > 1 for _ in range(200)]
    assert np.mean(moved) <= 0.05
