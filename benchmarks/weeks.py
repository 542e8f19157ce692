"""How often a half-year of weekly audits raises an alert, where it should and where it should not.

python benchmarks/weeks.py [TABLE...] [--studies 100]

5,000 users return each week for ten impressions, of which they click 10%. Group A is 30% of them.
The table `real` needs `--kuairand FILE`, whose 14 days are given random groups.
"""

import argparse
import sys
from functools import partial

import numpy as np
import polars as pl
from experiments import RELEASE, people
from rates import main

import recaudit

WEEK, MONDAY = 7 * 86_400, 1_788_739_200
GROUPS = ["group", "age", "device"]


def weekly_rows(rng, table, factors, weeks, activity=None):
    """A row for each user and week. `factors` multiply their chance of a click, given `week`."""
    keenness = pl.Series(0.1 * rng.gamma(4, 0.25, table.height))
    rows = table.with_columns(keenness=keenness).join(
        pl.DataFrame({"week": range(weeks)}), how="cross"
    )
    rows = rows.with_columns(
        chance=(pl.col("keenness") * factors).clip(0, 1),
        shown=activity if activity is not None else 10,
    )
    clicks = rng.binomial(rows["shown"].to_numpy(), rows["chance"].to_numpy())
    return rows.select("user_id", "shown", clicks=clicks, at=MONDAY + pl.col("week") * WEEK)


def monitored(rows, table, **options):
    return recaudit.audit_outcomes(
        rows,
        table,
        ratios={"click rate": ["clicks", "shown"]},
        groups=GROUPS,
        period="week",
        **{"columns": {"time": "at"}} | options,
    )


def half_year(rng, factors=1.0, expected=(), weeks=26, activity=None, whom="A"):
    """`expected` are the true alerts, each with the first week in which it can come."""
    table = people(rng, 5000).drop("arm")
    found = monitored(weekly_rows(rng, table, factors, weeks, activity), table)
    week = (pl.col("period").dt.epoch("s") - MONDAY) // WEEK
    alerts = found.trend.drop_nulls("alert").select("group", "alert", week).rows()
    own = [(kind, week) for group, kind, week in alerts if group == whom]
    alerts = [one for one in alerts if one[0] == whom or one[0] not in whom]  # its groups lose too
    pairs = list(zip(own, expected, strict=False))
    right = [week - first for (kind, week), (due, first) in pairs if kind == due and week >= first]
    complete = len(right) == len(expected)
    pooled = found.findings.filter(group="A").row(0, named=True)
    return {
        "any other alert": len(alerts) > len(right),
        "the true alerts": complete if expected else np.nan,
        "the last within three weeks": complete and right[-1] < 3 if expected else np.nan,
        "A is `worse` in all weeks pooled": pooled["verdict"] == "worse",
    }


def running(rng, effect=1.0, for_a=None, days=14):
    """20,000 users come in a third of the periods. The decision is read after each of 14 looks."""
    table = people(rng, 20_000)
    tried = pl.when(group="A").then(for_a or effect).otherwise(effect)
    rows = weekly_rows(rng, table, pl.when(arm="test").then(tried).otherwise(1), days)
    rows = rows.filter(rng.random(rows.height) < 1 / 3)
    seen = set()
    for day in range(1, days + 1):
        so_far = rows.filter(pl.col("at") < MONDAY + day * WEEK)
        columns = {"time": "at", "arm": "arm"}
        seen.add(monitored(so_far, table, release=RELEASE, columns=columns).decision)
    return {"ever fails": "failed" in seen, "ever passes": "passed" in seen}


def real_days(rng, path, loss=0.0):
    """From the eighth day, that share of A's clicks is lost."""
    log = pl.read_parquet(path).select("user_id", "time_ms", "date", "is_click")
    table = people(rng, log["user_id"].max() + 1).drop("arm")
    late = pl.col("date").rank("dense") > 7
    in_a = pl.col("user_id").is_in(table.filter(group="A")["user_id"].cast(pl.Int64).implode())
    lost = in_a & late & pl.Series(rng.random(log.height) < loss)
    found = recaudit.audit_outcomes(
        log.with_columns(pl.col("is_click") * ~lost).drop("date"),
        table,
        measures="is_click",
        groups=GROUPS,
        period="day",
        columns={"time": "time_ms", "time_zone": "Asia/Shanghai"},
    )
    alerts = found.trend.drop_nulls("alert")
    true = alerts.filter(group="A", alert="new").head(1 if loss else 0)
    return {
        "any other alert": alerts.height > true.height,
        "the true alert": true.height if loss else np.nan,
    }


def for_a(factor, first=0, end=99):
    during = pl.col("week").is_between(first, end, "left")
    return pl.when(during, group="A").then(factor).otherwise(1)


SEASON = 1 + 0.4 * (pl.col("week") / 4).sin()
SPANISH_TV = pl.when(pl.col("week") >= 10, country="ES", device="tv").then(0.5).otherwise(1)
TABLES = {
    "half-years": {
        "nothing changes": half_year,
        "nothing changes for two years": partial(half_year, weeks=104),
        "seasons of ±40%, with A more active in the high one": partial(
            half_year,
            factors=SEASON,
            activity=pl.when(SEASON > 1, group="A").then(20).otherwise(10),
        ),
        "A stands 25% lower, through the seasons": partial(
            half_year, factors=SEASON * for_a(0.75), expected=[("new", 0)]
        ),
        "A drops 15% in week 13": partial(
            half_year, factors=for_a(0.85, 12), expected=[("new", 12)]
        ),
        "A stands 20% lower, and drops 20% more": partial(
            half_year, factors=for_a(0.8) * for_a(0.8, 12), expected=[("new", 0), ("worse", 12)]
        ),
        "A stands 20% lower, and recovers": partial(
            half_year, factors=for_a(0.8, 0, 12), expected=[("new", 0), ("resolved", 12)]
        ),
        "A stands 8% lower, which no week shows": partial(
            half_year, factors=for_a(0.92), expected=[("new", 0)]
        ),
        "A loses 80% in one week": partial(
            half_year, factors=for_a(0.2, 12, 13), expected=[("new", 12), ("resolved", 13)]
        ),
        "a ninth, whom no group names, lose half": partial(
            half_year, factors=SPANISH_TV, expected=[("new", 10)], whom="device tv and country ES"
        ),
    },
    "running": {
        "all lose 5%, the tolerance": partial(running, effect=0.95),
        "no effect": running,
        "A loses 15%": partial(running, for_a=0.85),
    },
}

if __name__ == "__main__":
    files = argparse.ArgumentParser(add_help=False)
    files.add_argument("--kuairand")
    given, sys.argv[1:] = files.parse_known_args()
    days = partial(real_days, path=given.kuairand)
    real = {"nothing changes": days, "A loses 15% from the eighth day": partial(days, loss=0.15)}
    main(TABLES | ({"real": real} if given.kuairand else {}), __doc__, studies=100)
