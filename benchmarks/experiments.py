"""Invented experiments and impression logs, and A/A splits of real ones.

python benchmarks/experiments.py [TABLE...] [--studies 200]

Group A is 30% of the users. The table `real` needs `--social-pressure FILE --cookie-cats FILE`.
"""

import argparse
import sys
from functools import cache, partial

import numpy as np
import polars as pl
from logs import START, decisions
from rates import main

import recaudit

RELEASE = {"baseline": "control", "candidate": "test"}


def people(rng, users, treated=0.5):
    columns = {
        "group": np.where(rng.random(users) < 0.3, "A", "B"),
        "arm": np.where(rng.random(users) < treated, "test", "control"),
        "age": rng.integers(15, 70, users),
        "device": rng.choice(["phone", "tv", "web"], users),
        "country": rng.choice(["DE", "ES", "FR"], users),
    }
    return pl.DataFrame(columns).with_row_index("user_id")


def answers(found):
    rows = found.changes.filter("gates")
    return decisions(found) | {
        "a change": rows["verdict"].is_in(["worse", "better"]).any(),
        "a segment": "segment" in rows["grouping"],
        "a smaller lift": "worse" in rows["lift"],
        "a mismatch": "sample ratio" in rows["holds"],
    }


def experiment(rng, effect=1.0, users=20_000, treated=0.5, before=True, lost=False, habit=1.0):
    """Minutes are skewed, and follow each user's habit. A tenth of the users are new.

    `effect` multiplies a treated user's minutes, and `lost` users never reach the test's log.
    """
    table = people(rng, users, treated).with_columns(effect=effect, habit=habit, lost=lost)
    usual = rng.gamma(2, 15, users) * table["habit"].to_numpy()
    tried = (table["arm"] == "test").to_numpy()
    table = table.with_columns(
        earlier=pl.Series(usual * rng.gamma(4, 0.25, users)).set(
            pl.Series(rng.random(users) < 0.1), None
        ),
        minutes=usual * rng.gamma(4, 0.25, users) * np.where(tried, table["effect"], 1),
    ).filter(~(tried & (rng.random(users) < table["lost"].to_numpy())))
    found = recaudit.audit_outcomes(
        table.drop("effect", "habit", "lost", *([] if before else ["earlier"])),
        measures="minutes",
        before={"minutes": "earlier"} if before else None,
        groups=["group", "age"],
        columns={"arm": "arm"},
        release=RELEASE,
    )
    return answers(found)


def where(value, otherwise=1.0, **equal):
    return pl.when(**equal).then(value).otherwise(otherwise)


def gap_of_a(found):
    rows = found.findings.filter(group="A")
    return {"A has a verdict": rows["verdict"].is_in(["worse", "better"]).any()}


def sessions(rng, loss=0.0, users=6000):
    """A session ends at a click, or after 30 impressions. A has 21 sessions, and the others 2."""
    table = people(rng, users)
    in_a = (table["group"] == "A").to_numpy()
    owners = np.arange(users).repeat(np.where(in_a, 21, 2))
    until_click = rng.geometric(0.1 * (1 - loss * in_a[owners]))
    lengths = np.minimum(until_click, 30)
    clicks = np.zeros(lengths.sum(), bool)
    clicks[lengths.cumsum() - 1] = until_click <= 30
    log = pl.DataFrame({"user_id": owners.repeat(lengths), "click": clicks, "at": START})
    options = {"measures": "click", "groups": "group", "columns": {"time": "at"}}
    return gap_of_a(recaudit.audit_outcomes(log, table, **options))


def surfaces(rng, loss=0.0, on_the_feed=0.6, users=5000):
    """Clicks are 9% on the feed and 49% elsewhere. The others have 30% of their rows on the
    feed."""
    table = people(rng, users)
    owners = np.arange(users).repeat(rng.integers(1, 20, users))
    in_a = (table["group"] == "A").to_numpy()[owners]
    feed = rng.random(len(owners)) < np.where(in_a, on_the_feed, 0.3)
    chance = np.where(feed, 0.09, 0.49) * (1 - loss * in_a) * rng.gamma(9, 1 / 9, users)[owners]
    log = {"user_id": owners, "click": rng.random(len(owners)) < chance, "feed": feed, "at": START}
    options = {"measures": "click", "groups": "group", "columns": {"time": "at"}}
    found = recaudit.audit_outcomes(pl.DataFrame(log), table, context="feed", **options)
    parts = dict(found.causes.filter(group="A").select("cause", pl.col("part_high") < 0).rows())
    return gap_of_a(found) | {
        "put down to the mix": parts["feed"],
        "some remains": parts["unexplained"],
    }


def spend(rng, loss=0.0, users=20_000):
    table = people(rng, users)
    amounts = (1 + rng.pareto(1.3, users)) * np.where(table["group"] == "A", 1 - loss, 1)
    found = recaudit.audit_outcomes(
        table.with_columns(spend=amounts), measures="spend", groups="group"
    )
    rows = found.findings.filter(group="A")
    return dict(rows.select("metric", pl.col("verdict").is_in(["worse", "better"])).rows())


@cache
def real(path, arm, control):
    return pl.read_csv(path).filter(pl.col(arm) == control).drop(arm)


def split_in_two(rng, source, loss=None, **options):
    """The control arm, in two at random. `loss` picks users, a fifth of whose successes go."""
    table = real(*source)
    table = table.with_columns(arm=np.where(rng.random(table.height) < 0.5, "test", "control"))
    if loss is not None:
        hurt = loss & (pl.col("arm") == "test") & pl.Series(rng.random(table.height) < 0.2)
        table = table.with_columns(pl.col(options["measures"][0]).cast(pl.Int8) * ~hurt)
    return answers(
        recaudit.audit_outcomes(table, columns={"arm": "arm"}, release=RELEASE, **options)
    )


def real_cases(social_pressure, cookie_cats):
    voters = partial(
        split_in_two,
        source=(social_pressure, "messages", "Control"),
        measures=["primary2006"],
        before={"primary2006": "primary2004"},
        groups=["sex", "activity"],
    )
    players = partial(
        split_in_two,
        source=(cookie_cats, "version", "gate_30"),
        measures=["retention_7", "sum_gamerounds"],
    )
    young_women = (pl.col("sex") == "female") & (pl.col("yearofbirth") >= 1965)
    return {
        "social pressure, A/A": voters,
        "the same, and women born from 1965 lose 20%": partial(voters, loss=young_women),
        "Cookie Cats, A/A": players,
        "the same, and all lose 20%": partial(players, loss=pl.lit(True)),
    }


IN_A, SPANISH_TV = {"group": "A"}, {"country": "ES", "device": "tv"}
TABLES = {
    "experiments": {
        "no effect": experiment,
        "all gain 5%": partial(experiment, effect=1.05),
        "A loses 15%, and the others gain 5%": partial(
            experiment, effect=where(0.85, 1.05, **IN_A)
        ),
        "the same, without `before`": partial(
            experiment, effect=where(0.85, 1.05, **IN_A), before=False
        ),
        "a ninth, whom no group names, lose 30%": partial(
            experiment, effect=where(0.7, 1.05, **SPANISH_TV)
        ),
        "a 20% holdback; all gain 20%, and A watches 30% less anyway": partial(
            experiment, effect=1.2, treated=0.8, habit=where(0.7, **IN_A)
        ),
        "the same, but A gains nothing": partial(
            experiment, effect=where(1.0, 1.2, **IN_A), treated=0.8, habit=where(0.7, **IN_A)
        ),
        "the test loses 10% of its users": partial(experiment, effect=1.05, lost=0.1),
        "it loses 20% of A": partial(experiment, effect=1.05, lost=where(0.2, 0.0, **IN_A)),
    },
    "sessions": {
        "one chance of a click": sessions,
        "A's is 10% lower": partial(sessions, loss=0.1),
    },
    "surfaces": {
        "one mix, and no gap": partial(surfaces, on_the_feed=0.3),
        "A is on the feed twice as much": surfaces,
        "one mix, and A clicks 15% less": partial(surfaces, on_the_feed=0.3, loss=0.15),
        "both": partial(surfaces, loss=0.15),
    },
    "Pareto spend": {"no gap": spend, "A spends 25% less": partial(spend, loss=0.25)},
}

if __name__ == "__main__":
    files = argparse.ArgumentParser(add_help=False)
    files.add_argument("--social-pressure")
    files.add_argument("--cookie-cats")
    given, sys.argv[1:] = files.parse_known_args()
    found = {"real": real_cases(**vars(given))} if all(vars(given).values()) else {}
    main(TABLES | found, __doc__, studies=200)
