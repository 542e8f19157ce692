"""How many users it takes to find a gap, on the real lists of a finished study.

python benchmarks/power.py STUDY DATASET MODEL [--seed 1] [--studies 200]

Users are drawn at random, and given 14 groups at random. Group A is 30% of them.
"""

import argparse
from functools import partial
from pathlib import Path

import polars as pl
from rates import print_table

import recaudit

JUNK = 10**9


def read(study, dataset, model, seed):
    split = pl.read_parquet(study / f"data/prepared/{dataset}/splits/seed-{seed}.parquet")
    run = study / f"results/runs/{dataset}/{model}/seed-{seed}/recommendations.parquet"
    numbered = [pl.col(name).rank("dense").cast(pl.Int64) for name in ("user_id", "item_id")]
    rows = pl.concat([split, pl.read_parquet(run)], how="diagonal").with_columns(numbered)
    held_out = rows.filter(part="test").select("user_id", "item_id")
    lists = rows.drop_nulls("rank").select("user_id", "item_id", "rank")
    hits = held_out.with_columns(hit=True)
    return lists.join(hits, ["user_id", "item_id"], "left", maintain_order="left"), held_out


def unharmed(lists, in_a, rng):
    return lists


def fewer_hits(lists, in_a, rng, share=0.25):
    lost = in_a & pl.col("hit") & pl.Series(rng.random(lists.height) < share)
    return lists.with_columns(
        item_id=pl.when(lost).then(JUNK + pl.col("rank")).otherwise("item_id")
    )


def junk_on_top(lists, in_a, rng, count=5):
    """The list keeps its length."""
    last = in_a & (pl.col("rank") > pl.col("rank").max() - count)
    return lists.with_columns(
        item_id=pl.when(last).then(JUNK + pl.col("rank")).otherwise("item_id"),
        rank=pl.when(last).then(-pl.col("rank")).otherwise("rank"),
    )


def study(rng, lists, held_out, count):
    chosen = rng.choice(held_out["user_id"].unique().sort().to_numpy(), count, replace=False)
    users = pl.DataFrame(
        {
            "user_id": chosen,
            "group": rng.choice(["A", "B"], count, p=[0.3, 0.7]),
            "age": rng.choice([15, 30, 50, 70], count, p=[0.08, 0.6, 0.28, 0.04]),
        }
    )
    lists, held_out = (one.join(users, "user_id", "semi") for one in (lists, held_out))
    in_a = pl.col("user_id").is_in(users.filter(group="A")["user_id"].implode())

    def findings(harm, depth=100):
        return recaudit.audit(
            harm(lists, in_a, rng).filter(pl.col("rank").abs() <= depth).drop("hit"),
            held_out,
            users,
            groups=["group", "age", ["age", "group"]],
            live="none",
        ).findings

    def found(harm, **options):
        return "worse" in findings(harm, **options).filter(group="A")["verdict"]

    return {
        "false alarm": findings(unharmed)["verdict"].is_in(["worse", "better"]).any(),
        "a tenth of the hits lost": found(partial(fewer_hits, share=0.1)),
        "a quarter lost": found(fewer_hits),
        "the same, with lists of 10": found(fewer_hits, depth=10),
        "five junk items on top": found(junk_on_top),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("dataset")
    parser.add_argument("model")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--users", type=int, nargs="+", default=[300, 1000, 3000, 6000])
    given = parser.parse_args()
    lists, held_out = read(given.study, given.dataset, given.model, given.seed)
    cases = {
        f"{count:,}": partial(study, lists=lists, held_out=held_out, count=count)
        for count in given.users
    }
    print_table("users", cases, given.studies)
