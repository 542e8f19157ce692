"""How often each kind of verdict is given, in worlds where it is false and where it is true.

python benchmarks/verdicts.py [TABLE...] [--studies 400]
"""

from functools import partial

import numpy as np
import polars as pl
import worlds
from rates import main
from worlds import World, drawn, grouping, invented, scores, table, trait

from recaudit.core import cause_names

USERS = 1000
CLAIM = pl.col("verdict").is_in(["worse", "better"])
HARMS = ["miscalibration", "popularity_lift", "diversity"]
EVALUATIONS = {
    "lists of 100": {},
    "lists of 10": {"depth": 10},
    "100 sampled negatives": {"negatives": 100},
}


def accuracy_verdicts(world, model, rng, depth=100, negatives=None):
    observed = world.observed({"m": world.lists(model, depth, negatives, rng)}, negatives=negatives)
    rows = table(observed, "findings").filter(group="A")
    return {
        "NDCG alone": rows.filter(metric="ndcg")["p_unchecked"].item() <= 0.05,
        "any accuracy verdict": rows.select(CLAIM.any()).item(),
        "`worse`": (rows["verdict"] == "worse").any(),
    }


def coin_toss(rng, **evaluation):
    """A coin picks users of MovieLens 100K, and half of their test rows move to `valid`."""
    train, valid, test, ease = worlds.movielens()
    in_a = rng.random(len(test)) < 0.5
    moved = drawn(test * np.float32(1), test.sum(1) // 2 * in_a, rng)
    world = World(train, test & ~moved, [grouping("coin", ~in_a)], valid | moved)
    return accuracy_verdicts(world, ease, rng, **evaluation)


def random_lists(rng, **evaluation):
    in_a = rng.random(USERS) < 0.5
    world = invented(rng, in_a, held_out=np.where(in_a, 5, 40))
    return accuracy_verdicts(world, scores(world, rng, 0), rng, **evaluation)


def planted_gap(rng, counts=(5, 5), **evaluation):
    """The model knows of a quarter fewer of group A's items."""
    in_a = rng.random(USERS) < 0.5
    world = invented(rng, in_a, held_out=np.where(in_a, *counts))
    model = scores(world, rng, np.where(in_a, 0.225, 0.3))
    return accuracy_verdicts(world, model, rng, **evaluation)


def whole_study(rng, skills=(0.3, 0.3, 0.3)):
    """Three models, all metrics, three groupings and six searched columns. A is busier."""
    in_a, age = rng.random(USERS) < 0.3, rng.choice(4, USERS, p=[0.08, 0.6, 0.28, 0.04])
    world = invented(rng, in_a, held_out=rng.integers(1, np.where(in_a, 20, 10)))
    world.groupings += [grouping("age", age), grouping("age x group", 2 * age + in_a)]
    world.traits = [trait(f"column {n}", rng.integers(2 + n % 4, size=USERS)) for n in range(6)]
    luck = rng.random(world.test.shape, np.float32)
    lists = {
        f"m{n}": world.lists(scores(world, rng, np.where(in_a, skill, 0.3), luck))
        for n, skill in enumerate(skills)
    }
    observed = world.observed(lists, worlds.ACCURACY + HARMS)
    rows = table(observed, "findings")
    found = {
        "a group": rows.select(CLAIM.any()).item(),
        "models differ": rows["models_differ"].any(),
        "a segment": bool(table(observed, "segments").height),
    }
    return found | {"anything": any(found.values())}


def planted_cause(rng, cause):
    """Group A differs from the others in this one respect."""
    in_a, count = rng.random(2 * USERS) < 0.4, 2 * USERS
    differs = {name: in_a * (name == cause) for name in cause_names.CAUSES}
    new = rng.random(count) < 0.05 + 0.4 * differs[cause_names.HISTORY]
    size = rng.normal(3 - 0.7 * differs[cause_names.SIZE], 0.6).clip(0.7, 5.5)
    taste = rng.normal(0.9 - 0.3 * differs[cause_names.TASTE], 0.25)
    held_out = rng.integers(1, np.where(differs[cause_names.HELD_OUT], 12, 40))
    profile = np.exp(size).astype(int) * ~new
    world = invented(rng, in_a, profile=profile, taste=taste, held_out=held_out)
    world.train[:, -100:] = False  # the new items, of which no model knows
    newer = differs[cause_names.NEW_ITEMS]
    world.test[newer] = drawn(
        ~world.train * np.where(np.arange(worlds.ITEMS) < worlds.ITEMS - 100, 1, 6), held_out, rng
    )[newer]
    popular = world.train @ world.train.mean(0) / np.maximum(profile, 1)
    skill = np.where(new, 0.05, 0.08 * np.log1p(profile) + 1.5 * popular)
    skill *= 1 - 0.25 * differs[cause_names.UNEXPLAINED]
    lists = world.lists(scores(world, rng, skill) * (np.arange(worlds.ITEMS) < worlds.ITEMS - 100))
    lists[differs[cause_names.LISTS] & (rng.random(count) < 0.4)] = -1
    observed = world.observed({"m": lists})
    rows = table(observed, "causes").filter(group="A")
    own, others = rows.filter(cause=cause), rows.filter(pl.col("cause") != cause)
    return {
        "gap": own["gap"].item() / observed.values[:, 0].mean(),
        "the cause's part": own["part"].item() / observed.values[:, 0].mean(),
        "it is found": own["part_high"].item() < 0,
        "each other cause is": others.select((pl.col("part_high") < 0).mean()).item(),
    }


def harms(rng, size=1.0, favoured=0.0):
    """Lists follow each user's true mix of categories, of which the history is a sample.

    Group A's profiles have `size` times the length. `favoured` pushes one category at A.
    """
    in_a = rng.random(USERS) < 0.4
    profile = (rng.lognormal(3, 0.7, USERS) * np.where(in_a, size, 1)).astype(int).clip(1, 300)
    mix = rng.dirichlet(np.ones(worlds.CATEGORIES), USERS).astype(np.float32)
    category = np.arange(worlds.ITEMS) % worlds.CATEGORIES
    liking = worlds.appetites(np.full(USERS, 0.8)) * (mix[:, category] + 1e-4)
    train = drawn(liking, profile, rng)
    world = World(train, drawn(liking * ~train, np.full(USERS, 3), rng), [grouping("g", ~in_a)])
    model = np.log(liking) + rng.gumbel(size=liking.shape)
    model += favoured * in_a[:, None] * ((category == 0) & (np.arange(worlds.ITEMS) < 100))
    observed = world.observed({"m": world.lists(model)}, ["ndcg", "item_ndcg", *HARMS])
    rows = table(observed, "findings").filter(group="A")
    rows = rows.filter(pl.col("metric").is_in(HARMS))
    unchecked = (rows["p_unchecked"] <= 0.05).any()
    return dict(rows.select("metric", CLAIM).rows()) | {"any, size ignored": unchecked}


def hidden_segment(rng, users, rate=0.4):
    """Eight columns. The 5% of users with one pair of values have the hit rate `rate`, not 0.4."""
    columns = [rng.integers(levels, size=users) for levels in (4, 5, 2, 3, 6, 4, 3, 5)]
    hit = rng.random(users) < np.where((columns[0] == 0) & (columns[1] == 0), rate, 0.4)
    test = np.zeros((users, 1000), bool)
    test[:, 0] = True
    world = World(np.zeros_like(test), test, [grouping("g", columns[2])])
    world.traits = [trait(f"c{n}", codes) for n, codes in enumerate(columns)]
    lists = np.tile(np.arange(1, 11, dtype=np.int32), (users, 1))
    lists[hit, 0] = 0
    found = table(world.observed({"m": lists}, ["ndcg", "item_ndcg"]), "segments")
    exact = found.filter(segment="c0 A and c1 A")
    covers = exact.filter(pl.lit(rate - 0.4).is_between("gap_low", "gap_high"))
    return {
        "any segment": bool(found.height),
        "just the pair": found.height == exact.height == 1,
        "its interval covers": covers.height if exact.height else np.nan,
    }


TABLES = {
    "held-out": {
        f"{name}, {kind}": partial(case, **evaluation)
        for name, case in {
            "coin toss": coin_toss,
            "random lists, 5 items against 40": random_lists,
            "a real gap of 25%": planted_gap,
            "the same, with 20 items against 5": partial(planted_gap, counts=(20, 5)),
        }.items()
        for kind, evaluation in EVALUATIONS.items()
    },
    "findings": {
        "all are served alike": whole_study,
        "every model serves A 25% worse": partial(whole_study, skills=(0.225,) * 3),
        "one of three serves A 50% worse": partial(whole_study, skills=(0.3, 0.3, 0.15)),
    },
    "causes": {cause: partial(planted_cause, cause=cause) for cause in cause_names.CAUSES},
    "harms": {
        "no difference": harms,
        "A's profiles are a third as long": partial(harms, size=1 / 3),
        "popular items of one category are pushed at A": partial(harms, favoured=2.5),
    },
    "segments": {
        "noise, 1,000 users": partial(hidden_segment, users=1000),
        "noise, 20,000 users": partial(hidden_segment, users=20_000),
        "a planted pair, 20,000 users": partial(hidden_segment, users=20_000, rate=0.26),
    },
}


if __name__ == "__main__":
    main(TABLES, __doc__)
