"""Frames for `recaudit.audit`, in which each user's chance of a hit is known."""

import numpy as np
import polars as pl

HELD_OUT, DEPTH, ITEMS = 3, 10, 300


class Shop:
    def __init__(self, users, seed=0):
        self.rng, self.users = np.random.default_rng(seed), users.with_row_index("user_id")
        self.items = self.rng.random((users.height, ITEMS)).argsort(axis=1)
        self.luck = self.rng.random((users.height, HELD_OUT))
        self.held_out = self.pairs(self.items[:, :HELD_OUT])
        self.train = self.pairs(self.items[:, -12:]).sample(fraction=0.7, seed=seed)

    def pairs(self, items):
        users = np.arange(len(items)).repeat(items.shape[1])
        return pl.DataFrame({"user_id": users, "item_id": items.ravel()})

    def lists(self, chance, shared=1.0):
        """`chance` is an expression over the users. Systems share that much of their luck."""
        chance = self.users.with_columns(chance=chance)["chance"].to_numpy()[:, None]
        own = self.rng.random(self.luck.shape) > shared
        found = np.where(own, self.rng.random(own.shape), self.luck) < chance
        shown = self.items[:, HELD_OUT : HELD_OUT + DEPTH].copy()
        shown[:, : 2 * HELD_OUT : 2][found] = self.items[:, :HELD_OUT][found]
        return self.pairs(shown).with_columns(rank=pl.int_range(pl.len()) % DEPTH)

    def ids(self, *conditions, **equal):
        return self.users.filter(*conditions, **equal)["user_id"].cast(pl.Int64).implode()


def people(count, seed=0, **columns):
    """Each column maps its values to their shares."""
    rng = np.random.default_rng([seed, 7])
    return pl.DataFrame(
        {name: rng.choice(list(one), count, p=list(one.values())) for name, one in columns.items()}
    )


def chance(usual, other, **equal):
    return pl.when(**equal).then(other).otherwise(usual)


def text(result):
    return " ".join(repr(result).split())
