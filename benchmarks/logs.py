"""Worlds in which the log misleads: lists made it, they grew old, users left, or one item took off.

python benchmarks/logs.py [TABLE...] [--studies 200]

Group A is 30% of the users, unless a world says otherwise.
"""

from functools import partial

import numpy as np
import polars as pl
from rates import main

import recaudit

ITEMS, LIKED, K, DAY = 300, 0.07, 10, 86_400
START = 1_780_000_000
DECISIONS = ("passed", "undecided", "failed")


def pairs(mask, **columns):
    users, items = np.nonzero(mask)
    return pl.DataFrame({"user_id": users, "item_id": items}).with_columns(**columns)


def top(scores):
    best = np.argpartition(-scores, K, axis=1)[:, :K]
    return np.take_along_axis(best, np.take_along_axis(-scores, best, 1).argsort(1), 1)


def as_lists(items, **columns):
    return pl.DataFrame({"user_id": np.arange(len(items)), "item_id": items}).with_columns(
        **columns
    )


def people(in_a, **columns):
    return pl.DataFrame(
        {"user_id": np.arange(len(in_a)), "group": np.where(in_a, "A", "B"), **columns}
    )


def decisions(check):
    return {name: check.decision == name for name in DECISIONS}


def verdicts(audit):
    """Of A's accuracy. `A` is ahead if the others are found `worse`, as a group or a segment."""
    rows = audit.findings.filter(pl.col("metric").str.ends_with("ndcg"))
    own, others = (rows.filter(grouping="group", group=name)["verdict"] for name in "AB")
    segments = audit.segments["segment"]
    return {
        "`worse`": "worse" in own or "group A" in segments,
        "`better`": "better" in own or "worse" in others or "group B" in segments,
        "`equivalent`": "equivalent" in own,
        '"served worse"': "served worse" in " ".join(repr(audit).split()),
    }


class Shop:
    """Users find a liked item by search, or on screen. A model is their taste plus noise."""

    def __init__(self, rng, users=4000):
        self.rng, self.in_a = rng, rng.random(users) < 0.3
        taste = rng.standard_normal((users, 8)) @ rng.standard_normal((8, ITEMS))
        self.taste = (taste / taste.std(axis=1, keepdims=True)).astype(np.float32)
        self.liked = self.taste > np.quantile(self.taste, 1 - LIKED, axis=1, keepdims=True)

    def chance(self):
        return self.rng.random(self.taste.shape, np.float32)

    def noise(self, size, for_a=None):
        sizes = np.where(self.in_a, for_a or size, size)[:, None]
        return sizes * self.rng.standard_normal(self.taste.shape, np.float32)

    def model(self, noise, for_a=None):
        return top(self.taste + self.noise(noise, for_a))

    def log(self, shown, reliance=(1.0, 1.0), random_slots=0):
        """`reliance` on the lists is A's and the others'. A list pre-empts a search."""
        noticed = np.zeros(self.taste.shape, np.float32)
        reliance = np.where(self.in_a, *reliance)[:, None]
        np.put_along_axis(noticed, shown, reliance * 0.55 / np.arange(1, K + 1), 1)
        listed = self.liked & (self.chance() < noticed)
        ways = {"lists": listed, "search": self.liked & ~listed & (self.chance() < 0.1)}
        ways["random"] = self.liked & (self.chance() < random_slots / ITEMS)
        return pl.concat(pairs(mask, via=pl.lit(way)) for way, mask in ways.items())


# The noise that makes a model's true NDCG@10 what it is, relative to `USUAL`.
USUAL, UP_14, DOWN_18 = 1.2, 1.03, 1.52


def release(rng, candidate, live, via=True, random_slots=0, arm_share=0.5):
    shop = Shop(rng)
    old, new, columns = shop.model(USUAL), shop.model(*candidate), {}
    shown = old if live == "baseline" else new
    if live == "other":  # which the candidate imitates for A
        shown = np.where(shop.in_a[:, None], new, shop.model(USUAL))
    elif live == "both":
        tried = rng.random(len(old)) < arm_share
        shown, live = np.where(tried[:, None], new, old), {"column": "arm"}
        columns["arm"] = np.where(tried, "candidate", "baseline")
    log = shop.log(shown, random_slots=random_slots).drop([] if via else "via")
    users = people(shop.in_a, **columns)
    return decisions(
        recaudit.check(as_lists(old), as_lists(new), log, users, groups="group", live=live)
    )


def habit(rng, reliance, noise_for_a=USUAL, random_slots=0):
    shop = Shop(rng)
    lists = shop.model(USUAL, noise_for_a)
    log = shop.log(lists, reliance, random_slots)
    found = recaudit.audit(as_lists(lists), log, people(shop.in_a), groups="group", live="model")
    return verdicts(found)


def wide_taste(rng):
    """A likes twice as many items, so their lists hold more of them, but a smaller share."""
    shop = Shop(rng)
    shop.liked |= shop.in_a[:, None] & (shop.taste > np.quantile(shop.taste, 1 - 2 * LIKED))
    lists = shop.model(USUAL)
    log = shop.log(lists, random_slots=20)
    found = recaudit.audit(as_lists(lists), log, people(shop.in_a), groups="group", live="model")
    return verdicts(found)


def served(rng, hits):
    """One held-out item for each of `hits`, and a list that holds it if that is true."""
    count, per_user = hits.shape
    wanted = (rng.integers(ITEMS, size=(count, 1)) + np.arange(per_user + K)) % ITEMS
    lists = wanted[:, per_user:].copy()
    lists[:, :per_user][hits] = wanted[:, :per_user][hits]
    rows = {"user_id": np.arange(count).repeat(per_user), "item_id": wanted[:, :per_user].ravel()}
    return pl.DataFrame(rows), rng.permuted(lists, axis=1)


def audited(lists, held_out, users, **options):
    found = recaudit.audit(lists, held_out, users, groups="group", live="none", **options)
    return verdicts(found)


def leavers(rng, useless=0.3, gives_up=False, visits=1.0, users=20_000):
    """A share of A has useless lists, and 3% of those return."""
    in_a = rng.random(users) < 0.3
    skill = rng.beta(4, 8, users) * ~(in_a & (rng.random(users) < useless))
    stays = np.where(skill > 0, 0.6, 0.03) * np.where(in_a, visits, 1)
    if gives_up:
        stays *= np.where(in_a & (skill < 0.3), 0.2, 1)
    held_out, lists = served(rng, rng.random((users, 3)) < skill[:, None])
    returned = pl.Series(np.flatnonzero(rng.random(users) < stays)).implode()
    return audited(
        as_lists(lists), held_out.filter(pl.col("user_id").is_in(returned)), people(in_a)
    )


def stale(rng, dated, late=False, new_items=False, loss=0.0, users=4000, days=30):
    """Lists are remade daily, and are as good each day. An old one finds ever less."""
    in_a, owners = rng.random(users) < 0.3, np.arange(users).repeat(6)
    of_a = in_a[owners]
    lean = np.where(of_a, 0.5 if late else 2.0 if loss else 1.0, 1.0)
    day = (days * rng.random(len(owners)) ** lean).astype(int)
    new = rng.random(len(owners)) < np.where(of_a & new_items, 0.4, 0.1)
    items = np.where(new, 2 * ITEMS, ITEMS) + (owners * 7 + np.arange(len(owners)) % 6) % ITEMS
    held_out = pl.DataFrame({"user_id": owners, "item_id": items, "at": START + day * DAY + 600})
    luck = rng.random(len(owners)) / np.where(of_a, 1 - loss, 1)
    found = held_out.filter(luck < (0.3 if dated else 0.3 * 0.93**day * ~new))
    made = (pl.col("at") - 600) if dated else pl.lit(START)
    filler = held_out.select("user_id", made_at=made).unique(maintain_order=True)
    filler = filler.join(pl.DataFrame({"item_id": range(K)}), how="cross")
    lists = pl.concat(
        [found.select("user_id", made.alias("made_at"), "item_id"), filler], how="diagonal_relaxed"
    )
    lists = lists.with_columns(score=rng.random(lists.height) + (lists["item_id"] >= K) * 0.3)
    train = pl.DataFrame(
        {"user_id": np.arange(users), "item_id": ITEMS + (np.arange(users) * 7 - 1) % ITEMS}
    )
    lists = lists.drop([] if dated else "made_at")
    return audited(lists, held_out, people(in_a), train=train, columns={"time": "at"}, k=K)


def one_item(rng, share=0.4, loss=0.0, users=4000):
    """That share of A chooses one item that no list has."""
    in_a = rng.random(users) < 0.3
    held_out, lists = served(
        rng, rng.random((users, 2)) < np.where(in_a, 0.3 * (1 - loss), 0.3)[:, None]
    )
    fans = pl.DataFrame({"user_id": np.flatnonzero(in_a & (rng.random(users) < share))})
    held_out = pl.concat([held_out, fans.with_columns(item_id=pl.lit(ITEMS, pl.Int64))])
    return audited(as_lists(lists), held_out, people(in_a))


def accounts(rng, cluster, loss=0.0, count=200):
    """Accounts of 10 to 50 seats are in one group, and share 40% of their luck."""
    account = np.arange(count).repeat(rng.integers(10, 51, count))
    in_a, shape = (rng.random(count) < 0.3)[account], (len(account), 3)
    luck = np.where(rng.random(shape) < 0.4, rng.random((count, 3))[account], rng.random(shape))
    held_out, lists = served(rng, luck < np.where(in_a, 0.3 * (1 - loss), 0.3)[:, None])
    return audited(as_lists(lists), held_out, people(in_a, account=account), cluster=cluster)


def neutral_release(rng, users=10_000, share=0.2, for_a=1.0, for_all=1.0, groups=0):
    """NDCG@10 is about 0.08, with 2.5 held-out items a user. The models share 70% of their luck."""
    in_a, shape = rng.random(users) < share, (users, 4)
    luck, kept = rng.random(shape), np.arange(4) < rng.integers(1, 5, (users, 1))
    second = np.where(rng.random(shape) < 0.7, luck, rng.random(shape))
    chance = 0.125 * np.where(in_a, for_a, for_all)[:, None]
    same = rng.bit_generator.state
    held_out, old = served(rng, luck < 0.125)
    rng.bit_generator.state = same
    new = served(rng, second < chance)[1]
    columns = {"age": rng.integers(15, 70, users), "shop": rng.integers(groups or 1, size=users)}
    check = recaudit.check(
        as_lists(old),
        as_lists(new),
        held_out.filter(kept.ravel()),
        people(in_a, **columns),
        groups=["group", "age", "shop"] if groups else ["group", "age"],
        live="none",
    )
    return decisions(check)


BETTER, EQUAL, HURTS_A = (UP_14,), (USUAL,), (USUAL, DOWN_18)
TABLES = {
    "exposure": {
        "the baseline's log; 14% better": partial(release, candidate=BETTER, live="baseline"),
        "the same, without `via`": partial(release, candidate=BETTER, live="baseline", via=False),
        "the baseline's log; A loses 18%": partial(release, candidate=HURTS_A, live="baseline"),
        "the candidate's log; A loses 18%": partial(release, candidate=HURTS_A, live="candidate"),
        "a third system's log, imitated for A, who loses 18%": partial(
            release, candidate=HURTS_A, live="other"
        ),
        **{
            f"{evidence}; {truth}": partial(release, candidate=candidate, **options)
            for evidence, options in {
                "20 random slots": {"live": "baseline", "random_slots": 20},
                "both arms, 50/50": {"live": "both"},
                "both arms, 90/10": {"live": "both", "arm_share": 0.1},
            }.items()
            for truth, candidate in {
                "14% better": BETTER,
                "as good": EQUAL,
                "A loses 18%": HURTS_A,
            }.items()
        },
    },
    "habit": {
        f"{truth}{slots}": partial(habit, **options, random_slots=count)
        for slots, count in {"": 0, "; 20 random slots": 20}.items()
        for truth, options in {
            "equal lists, on which A relies less": {"reliance": (0.35, 1)},
            "A's lists are 32% worse, and A relies on them more": {
                "reliance": (1, 0.35),
                "noise_for_a": 1.86,
            },
        }.items()
    }
    | {"equal lists, and A likes twice as much; 20 random slots": wide_taste},
    "leavers": {
        "30% of A have useless lists": leavers,
        "and A gives up sooner": partial(leavers, gives_up=True),
        "equal lists": partial(leavers, useless=0),
        "equal lists, and A visits less": partial(leavers, useless=0, visits=0.7),
    },
    "stale": {
        f"{truth}; {kind}": partial(stale, dated=dated, **options)
        for kind, dated in {"the first day's lists": False, "dated lists": True}.items()
        for truth, options in {
            "no gap, A is active later": {"late": True},
            "no gap, A picks more new items": {"new_items": True},
            "A is active earlier, and loses 25%": {"loss": 0.25},
        }.items()
    },
    "accidents": {
        "40% of A choose one item that no list has": one_item,
        "the same, and A loses 25%": partial(one_item, loss=0.25),
        "accounts, no gap, without `cluster`": partial(accounts, cluster=None),
        "accounts, no gap": partial(accounts, cluster="account"),
        "accounts, A loses 25%": partial(accounts, cluster="account", loss=0.25),
    },
    "release": {
        "5% of users lose 30%": partial(neutral_release, share=0.05, for_a=0.7),
        "a fifth lose 15%": partial(neutral_release, for_a=0.85),
        "all lose 5%, the tolerance": partial(neutral_release, for_a=0.95, for_all=0.95),
        "as good": neutral_release,
        "5% better": partial(neutral_release, for_a=1.05, for_all=1.05),
        "5% better, with a group of 5%": partial(
            neutral_release, share=0.05, for_a=1.05, for_all=1.05
        ),
        "as good, with 100 groups": partial(neutral_release, groups=94),
        "5% better, with 100 groups": partial(neutral_release, for_a=1.05, for_all=1.05, groups=94),
        "50,000 users; 5% of them lose 30%": partial(
            neutral_release, users=50_000, share=0.05, for_a=0.7
        ),
    },
}

if __name__ == "__main__":
    main(TABLES, __doc__, studies=200)
