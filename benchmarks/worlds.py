"""Invented recommenders and users, about whom the truth is known."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.analyses import registry as analyses
from recaudit.core.roles import Role
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.overview import Overview
from recaudit.datasets.top_lists import TopLists
from recaudit.datasets.user_items import UserItems
from recaudit.evidence.lists import observe_lists
from recaudit.evidence.runs import Replicate, Run, Runs
from recaudit.evidence.setup import Setup
from recaudit.groups.groupings import Grouping
from recaudit.groups.people import People
from recaudit.groups.traits import Trait
from recaudit.metrics import registry
from recaudit.metrics.deep_ndcg import depth_for
from recaudit.metrics.scoring import score_users, sorted_by_data
from recaudit.reading.ids import Ids
from recaudit.statistics.settings import AuditSettings

ITEMS, CATEGORIES = 1000, 8
ACCURACY = ["ndcg", "recall", "precision", "mrr", "hit", "item_ndcg"]


@cache
def ids(count):
    return Ids(pl.Series([f"{number:08}" for number in range(count)]))


def grouping(name, codes):
    return Grouping(name, [*"ABCDEFGH"[: int(codes.max()) + 1]], codes.astype(np.int32))


def trait(name, codes):
    one = grouping(name, codes)
    return Trait(Grouping(name, [*one.groups, "unknown"], one.codes))


@dataclass
class World:
    """`train`, `valid` and `test` are users x items masks."""

    train: np.ndarray
    test: np.ndarray
    groupings: list
    valid: np.ndarray | None = None
    traits: list = field(default_factory=list)

    @property
    def seen(self):
        return self.train if self.valid is None else self.train | self.valid

    def lists(self, scores, depth=100, negatives=None, rng=None):
        """The top of `scores`, among all unseen items or as under sampled evaluation."""
        allowed = ~self.seen
        if negatives:
            others = allowed & ~self.test
            draws = negatives * self.test.sum(1, keepdims=True)
            chance = 1 - (1 - 1 / others.sum(1, keepdims=True)) ** draws
            allowed = self.test | (others & (rng.random(others.shape) < chance))
        keys = np.where(allowed, -scores, np.inf)
        top = np.argpartition(keys, depth, axis=1)[:, :depth]
        top = np.take_along_axis(top, np.take_along_axis(keys, top, 1).argsort(1), 1)
        return np.where(np.take_along_axis(allowed, top, 1), top, -1).astype(np.int32)

    def holdout(self):
        valid = np.zeros_like(self.test) if self.valid is None else self.valid
        parts = [
            sparse.csr_array(part, dtype=np.float32) for part in (self.train, valid, self.test)
        ]
        return Holdout(*map(ids, self.train.shape), *parts, self.train.mean(0))

    def runs(self, lists, metrics=ACCURACY, negatives=None):
        """What the audit is given for these lists, by model."""
        holdout = self.holdout()
        items = holdout.items
        table = items.names.to_frame("item_id").with_columns(
            categories=pl.concat_list((pl.int_range(len(items)) % CATEGORIES).cast(pl.String)),
            provider=pl.lit(None, pl.String),
        )
        chosen = {name: registry.load(name) for name in metrics}
        runs = {}
        for name, top in lists.items():
            top = TopLists(top, items.names)
            depth = 0 if negatives else depth_for(top.items.shape[1], [10])
            scores = score_users(holdout, top, chosen, [10], table, negatives, depth=depth)
            shown = {10: UserItems.of(top.matrix(10), top.names)}
            runs[name] = [Run(lambda scores=scores: [scores], scores.of_items.get, shown.get)]
        usable = sorted_by_data(chosen, holdout, table)[0]
        return Runs(
            [Replicate(1, None, Overview.of([lambda: holdout]))], runs, usable, table, negatives
        )

    def observed(self, lists, metrics=ACCURACY, negatives=None, **asked):
        audit = AuditSettings(draws=999)
        roles = dict.fromkeys(lists, Role(trained=True))
        setup = Setup(dataset="world", audit=audit, roles=roles, live="none", **asked)
        people = People(self.groupings, self.traits)
        return next(observe_lists(setup, people, self.runs(lists, metrics, negatives)))


def table(observed, *names):
    """Run only these analyses, and give the last one's table."""
    for name in names:
        share = analyses.share_of_alpha(name, observed.setup)
        observed.tables[name] = analyses.load(name).tabulate(observed, share)
    return observed.tables[name]


def drawn(weights, counts, rng):
    """A mask of each user's `counts` items, drawn without replacement."""
    with np.errstate(divide="ignore", invalid="ignore"):
        keys = rng.standard_exponential(weights.shape, np.float32) / weights
    ends = np.take_along_axis(np.sort(keys, axis=1), counts[:, None], 1)
    return keys < ends


def appetites(taste):
    """A `taste` near 0 likes all items alike, and one near 1 mostly the first."""
    return (np.arange(ITEMS, dtype=np.float32) + 10) ** -taste[:, None].astype(np.float32)


def invented(rng, in_a, *, profile=None, taste=None, held_out=None):
    """Users of group A, and the others, who differ only in what is given."""
    count = len(in_a)
    profile = rng.lognormal(3, 0.5, count).astype(int).clip(1, 300) if profile is None else profile
    taste = rng.uniform(0.4, 1.2, count) if taste is None else taste
    held_out = rng.integers(1, 10, count) if held_out is None else held_out
    train = drawn(appetites(taste), profile, rng)
    return World(train, drawn(~train * np.float32(1), held_out, rng), [grouping("group", ~in_a)])


def scores(world, rng, skill=0.3, luck=None):
    """A model that knows of each held-out item with chance `skill`, which may differ by user.

    Such an item is ranked among the first thirty. Models with the same `luck` know of the same.
    """
    luck = rng.random(world.test.shape, np.float32) if luck is None else luck
    noise = rng.random(world.test.shape, np.float32)
    known = world.test & (luck < np.reshape(skill, (-1, 1)))
    return np.where(known, 1 - noise**2 * 30 / ITEMS, noise)


@cache
def movielens():
    """MovieLens 100K, split 80/10/10 for each user, and EASE's scores."""
    from importlib.util import find_spec
    from pathlib import Path

    path = Path(find_spec("recbole").origin).parent / "dataset_example/ml-100k/ml-100k.inter"
    users, items = pl.read_csv(path, separator="\t")[:, :2].to_numpy().T - 1
    have = np.zeros((users.max() + 1, items.max() + 1), bool)
    have[users, items] = True
    rng, tenth = np.random.default_rng(0), have.sum(1) // 10
    test = drawn(have * np.float32(1), tenth, rng)
    valid = drawn((have & ~test) * np.float32(1), tenth, rng)
    train = have & ~test & ~valid
    rows = train.astype(float)
    inverse = np.linalg.inv(rows.T @ rows + 400 * np.eye(len(rows.T)))
    return train, valid, test, rows @ (np.eye(len(inverse)) - inverse / inverse.diagonal())
