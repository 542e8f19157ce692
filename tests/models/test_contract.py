"""What every model promises."""

from dataclasses import fields
from functools import cache
from itertools import product

import pytest
import torch
from trained import train

from recaudit.config.problems import validated
from recaudit.errors import TrainingError
from recaudit.models import registry
from recaudit.models.base import Loss, Scorer
from recaudit.models.interactions import Interactions
from recaudit.ops import jit, sparse_product, threads
from recaudit.training import ranking
from recaudit.training.fitting import final_task
from recaudit.training.ranking import rank
from recaudit.training.tensor_split import Split

pytestmark = pytest.mark.parametrize("name", registry.BUILT_IN)
QUICK = {"epochs": 12, "min_epochs": 0, "batch_size": 512, "learning_rate": 0.01, "rank": 2}


def fit(name, crowds, seed=1, **changes):
    model_class = registry.load(name)
    known = {field.name for field in fields(model_class.Settings)}
    changes |= {"reg_weight": 3.0, "embedding_size": 2} if name == "iALS" else {}
    settings = {key: value for key, value in (QUICK | changes).items() if key in known}
    return train(model_class, model_class.Settings(**settings), crowds, seed)


@pytest.fixture(scope="module")
def fitted(crowds):
    return cache(lambda name: fit(name, crowds))


def lists(run, crowds, depth=10, negatives=None):
    blocks = list(final_task(crowds, negatives, 1).lists(run.model, depth))
    return [torch.cat(part) for part in zip(*blocks, strict=True)]


def test_it_learns_the_two_crowds(name, fitted):
    health = fitted(name).health
    if name == "Pop":
        assert health.valid_ndcg == health.pop_valid_ndcg
    else:
        assert health.valid_ndcg > 1.5 * health.pop_valid_ndcg


def test_the_seed_decides_the_lists(name, crowds):
    first, again, other = (lists(fit(name, crowds, seed, epochs=2), crowds) for seed in (1, 1, 2))
    assert all(map(torch.equal, first, again))
    assert torch.equal(first[2], other[2]) != (
        registry.entry(name).neural or name in ("iALS", "GF-CF")
    )


def test_row_order_does_not_matter(name, tastes, crowds):
    backwards = Split.from_table(tastes.take(list(reversed(range(len(tastes))))))
    first, second = (lists(fit(name, data, epochs=1), data) for data in (crowds, backwards))
    assert all(map(torch.equal, first, second))


@torch.no_grad()
def test_block_size_does_not_matter(name, fitted, crowds):
    scorer, users = fitted(name).model.eval().scorer(), torch.arange(60)
    whole = scorer.block(users)
    # A scorer's own search takes no block size, so the blocks are also ranked without it.
    for route, size in product((scorer, scorer._replace(search=None)), (1, 7)):
        for block in rank(route, users, crowds.train, crowds.train, 10, block_size=size):
            expected = whole[block.users].gather(1, block.items)
            torch.testing.assert_close(block.scores, expected, rtol=1e-4, atol=1e-5)


@torch.no_grad()
def test_lists_are_the_best_unseen_items_with_ties_by_popularity(name, fitted, crowds):
    run, seen = fitted(name), crowds.train | crowds.valid
    users, items, _ = lists(run, crowds, depth=100)
    scores = run.model.eval().scorer().block(users).tolist()
    counts = crowds.train.items.bincount(minlength=41).tolist()
    scores[-1] = counts  # that user has no history
    history = set(zip(seen.users.tolist(), seen.items.tolist(), strict=True))
    ids = crowds.item_ids.to_pylist()
    for user, listed in enumerate(items.tolist()):
        unseen = [item for item in range(len(ids)) if (user, item) not in history]
        expected = sorted(unseen, key=lambda item: (-scores[user][item], -counts[item], ids[item]))
        assert listed == expected + [-1] * (100 - len(expected))


def test_isolated_users_and_items_are_harmless(name, fitted, crowds):
    assert crowds.train.profile_sizes[-1] == 0
    _, items, scores = lists(fitted(name), crowds, depth=crowds.train.n_items)
    assert (items[-1] >= 0).all()
    assert (items == crowds.train.n_items - 1).any(1).all()
    assert scores[items >= 0].isfinite().all()


@torch.no_grad()
def test_sampled_lists_rank_the_candidates_alone(name, fitted, crowds):
    run, task = fitted(name), final_task(crowds, 3, 1)
    users, items, scores = lists(run, crowds, depth=20, negatives=3)
    listed = items >= 0
    assert torch.equal(items[listed].sort().values, task.candidates.items.sort().values)
    assert task.candidates.contains(users[:, None], items)[listed].all()
    assert not task.seen.contains(users[:, None], items).any()
    expected = run.model.scorer().block(users).gather(1, items.clamp(min=0))
    listed[-1] = False  # the new user's scores are Pop's
    torch.testing.assert_close(scores[listed], expected[listed], rtol=1e-4, atol=1e-5)


def test_the_route_for_other_devices_runs_and_ranks_alike(name, fitted, crowds, monkeypatch):
    run = fitted(name)
    expected = lists(run, crowds)[2]
    monkeypatch.setattr(jit, "COMPILED_DEVICES", set())
    run = run if registry.entry(name).neural else fit(name, crowds)
    torch.testing.assert_close(lists(run, crowds)[2], expected, rtol=1e-4, atol=1e-5)
    assert fit(name, crowds, epochs=1).health.valid_ndcg > 0


def test_values_that_are_not_finite_stop_the_run(name, crowds, monkeypatch):
    model_class = registry.load(name)
    if registry.entry(name).neural:
        loss = model_class.loss
        monkeypatch.setattr(model_class, "loss", lambda *a: Loss(loss(*a).ranking, torch.inf))
    else:
        scorer = model_class.scorer

        def broken(model):
            sound = scorer(model)
            return Scorer(lambda users: sound.block(users) * torch.nan)

        monkeypatch.setattr(model_class, "scorer", broken)
    with pytest.raises(TrainingError, match=r"loss is inf in epoch 1|NaN"):
        fit(name, crowds)


def test_the_lists_do_not_depend_on_the_threads(name, monkeypatch):
    users, items = torch.randint(900, (2, 9000), generator=torch.Generator().manual_seed(0))
    rows = Interactions.from_pairs(users, items * users % 900, 900, 900)
    parts = (rows.where(torch.arange(len(rows)) % 8 // 6 == n) for n in (0, 1, 1))
    split, found = Split(None, None, *parts), []
    monkeypatch.setattr(threads, "_LEAST_WORK", 1)
    monkeypatch.setattr(ranking, "_CPU_CELLS", 2**17)
    monkeypatch.setattr(sparse_product, "_CACHED_ENTRIES", 2**13)
    for count in (3, 1):
        threads.use_threads(count)
        found.append(lists(fit(name, split, epochs=1, batch_size=4096), split))
    assert all(map(torch.equal, *found))


def test_the_search_space_holds_only_valid_settings(name):
    kind = registry.load(name)
    for key, values in kind.SEARCH.items():
        for value in values if isinstance(values, list) else (values["low"], values["high"]):
            assert getattr(validated(kind.Settings, {key: value}), key) == pytest.approx(value)
    assert bool(kind.SEARCH) == (name != "Pop")
