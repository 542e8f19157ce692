"""Do the audit's error rates, coverage and power match what it states?

    python benchmarks/calibration.py [--directory STUDY] [--repetitions 1000]

Every case resamples the per-user metrics of a finished study on ml-100k, so that the truth is
known. The exit status is 1 if a rate departs from the stated one by more than simulation error.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

from recaudit.groups.groupings import Grouping, from_frame
from recaudit.statistics import verdicts
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.paired import changes
from recaudit.statistics.settings import AuditSettings
from recaudit.statistics.shuffles import shuffled_totals

METRICS = ("ndcg", "recall", "precision", "mrr", "hit")
SIZES = (10, 30, 300)
OTHERS = 640
BATCH = 20  # repetitions judged at once, each as a family of its own
QUICK = AuditSettings(draws=199)  # a permutation test keeps its level with any number
random = np.random.default_rng(0)


def judge(values: np.ndarray, groupings: list[Grouping], settings: AuditSettings) -> dict:
    each = [verdicts.Claim(column) for column in range(values.shape[1])]
    return verdicts.judge(values, each, Cohorts(groupings), settings)


def without_permutations(test: Callable, *arguments: object):
    """As for a study with many users."""
    with mock.patch("recaudit.statistics.multiplicity.MOST_PERMUTED", 0):
        return test(*arguments)


def resample(population: np.ndarray, users: int) -> np.ndarray:
    """A batch of samples, with the axes user, repetition, model."""
    return population[random.integers(len(population), size=(users, BATCH))]


def two_groups(size: int) -> Grouping:
    return Grouping("case", ["group", "others"], np.repeat([0, 1], [size, OTHERS]))


def shapes(scores: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Populations for a group and for the others, whose means are equal under every model."""
    mean = scores.mean(axis=0)
    skewed = scores**2 * mean / (scores**2).mean(axis=0)
    half_zeros = np.concatenate([2 * scores, 0 * scores])
    # Each model's best users score 1 and the rest 0. One user takes the remainder.
    places = (-scores).argsort(axis=0).argsort(axis=0)
    all_or_nothing = np.clip(scores.sum(axis=0) - places, 0, 1)
    mirrored = mean - (scores - mean) * mean / (scores.max(axis=0) - mean)
    return {
        "narrower": (mean + (scores - mean) / 3, scores),
        "more skewed": (skewed, scores),
        "half zeros": (half_zeros, scores),
        "all or nothing": (all_or_nothing, scores),
        "opposite skew": (mirrored, scores),
    }


def claims(values: np.ndarray, groupings: list[Grouping], settings: AuditSettings) -> np.ndarray:
    """Per repetition: is there any `worse` or `better`?"""
    seeded = replace(settings, seed=int(random.integers(2**31)))
    return np.isin(judge(values, groupings, seeded)["verdict"], ["worse", "better"]).any(
        axis=(0, 2)
    )


def welch_claims(values: np.ndarray, grouping: Grouping) -> np.ndarray:
    """The same for the usual method: Welch's t, permuted, with its largest value over models."""

    def largest_t(sums: np.ndarray) -> np.ndarray:
        gap = cohorts.gap_of(sums)
        return np.abs(gap.value / np.sqrt(gap.group.error + gap.others.error))[0].max(axis=-1)

    cohorts, powers = Cohorts([grouping]), np.stack([values**n for n in range(3)], axis=1)
    blocks = shuffled_totals(powers, [grouping], QUICK.draws, int(random.integers(2**31)))
    null = np.concatenate([largest_t(sums.swapaxes(1, 2)) for (sums,) in blocks])
    reached = 1 + (null >= largest_t(cohorts.totals(powers))).sum(axis=0)
    return reached / (QUICK.draws + 1) <= QUICK.alpha


def random_labels(scores: np.ndarray, groupings: list[Grouping]) -> dict[str, np.ndarray]:
    values = np.stack([random.permutation(scores) for _ in range(BATCH)], axis=1)
    return {
        "false claims": claims(values, groupings, QUICK),
        "false claims, normal limit": without_permutations(claims, values, groupings, QUICK),
    }


def equal_means(group: np.ndarray, others: np.ndarray, size: int) -> dict[str, np.ndarray]:
    values = np.concatenate([resample(group, size), resample(others, OTHERS)])
    grouping = two_groups(size)
    return {
        "false claims": claims(values, [grouping], QUICK),
        "false claims, normal limit": without_permutations(claims, values, [grouping], QUICK),
        "false claims, one model": claims(values[..., -1:], [grouping], QUICK),
        "permuted Welch": welch_claims(values, grouping),
    }


def coverage(scores: np.ndarray, size: int) -> dict[str, np.ndarray]:
    values, grouping = resample(scores, size + OTHERS), two_groups(size)
    found = {
        name: column[0]
        for name, column in without_permutations(judge, values, [grouping], QUICK).items()
    }
    mean = scores.mean(axis=0)
    paired = changes(np.diff(values, axis=2), Cohorts([grouping]), 10)[0]
    change = np.diff(mean)
    t_width = 1.96 * values[:size].std(axis=0, ddof=1) / np.sqrt(size)
    return {
        "covers mean": (found["mean_low"] <= mean) & (mean <= found["mean_high"]),
        "covers gap": (found["gap_low"] <= 0) & (found["gap_high"] >= 0),
        "covers paired": (paired["difference_low"][0] <= change)
        & (change <= paired["difference_high"][0]),
        "± 1.96 s.e.": np.abs(found["mean"] - mean) <= t_width,
    }


def power(scores: np.ndarray, groupings: list[Grouping], size: int) -> dict[str, np.ndarray]:
    """Plant the stated gap under one model, in a new group beside the study's own groups."""
    planted = Grouping("case", ["group", "others"], (np.arange(len(scores)) >= size).astype(int))
    family = [planted, *(replace(g, codes=random.permutation(g.codes)) for g in groupings)]
    values = resample(scores, len(scores))
    stated = judge(values, family, QUICK)["detectable_gap"][0, :, -1]
    lost = stated / scores[:, -1].mean()
    values[:size, :, -1] *= random.random((size, BATCH)) >= lost
    return {"found": judge(values, family, QUICK)["verdict"][0, :, -1] == "worse"}


def cases(directory: Path) -> Iterator[tuple[str, str, Callable[..., dict], tuple]]:
    prepared = directory / "data/prepared/ml-100k"
    runs = [
        pl.read_parquet(model / "seed-*/user_metrics.parquet", include_file_paths="run")
        .filter(pl.col("k") == pl.col("k").first())
        .sort("user_id", "run")
        for model in sorted((directory / "results/runs/ml-100k").iterdir())
    ]
    runs.sort(key=lambda run: run["ndcg"].mean())  # single-model cases take the last, the best
    users = runs[0]["user_id"].unique(maintain_order=True)
    by_seed = {
        metric: np.stack([run[metric].to_numpy().reshape(len(users), -1) for run in runs], axis=1)
        for metric in METRICS
    }
    # One seed gives coarser scores with more zeros, which is the harder case.
    scores = {f"{metric}, one seed": values[..., 0] for metric, values in by_seed.items()}
    ndcg = by_seed["ndcg"].mean(axis=2)
    rare = by_seed["ndcg"][..., 0] * (random.random((len(users), 1)) < 0.05)
    scores = {"ndcg": ndcg, **scores, "ndcg, 95% zeroed": rare}
    groups = pl.read_parquet(prepared / "groups.parquet")
    groupings = from_frame(groups.filter(pl.col("user_id").is_in(users.implode())))

    for name in ("ndcg", "hit, one seed", "ndcg, 95% zeroed"):
        yield "Random labels", name, random_labels, (scores[name], groupings)
    for shape, populations in shapes(scores["ndcg, one seed"]).items():
        for size in SIZES:
            yield "Equal means", f"{shape}, {size} users", equal_means, (*populations, size)
    for size in (10, 20, 30, 300):
        for name, values in scores.items():
            yield f"Coverage, {size} users", name, coverage, (values, size)
    for size in (30, 100, 300):
        yield "Power", f"{size} users", power, (ndcg, groupings, size)


def misses(table: str, column: str, rate: float, repetitions: int) -> bool:
    error = 2 * np.sqrt(0.05 * 0.95 / repetitions)
    if column.startswith("false claims"):
        return rate > 0.05 + error
    if column.startswith("covers"):
        return rate < 0.93 and table not in ("Coverage, 10 users", "Coverage, 20 users")
    return column == "found" and not 0.75 <= rate <= 0.85


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", type=Path, default=Path())
    parser.add_argument("--repetitions", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the tables whose title starts so")
    arguments = parser.parse_args()
    missed, heading = False, None
    for table, name, simulate, inputs in cases(arguments.directory):
        if not table.startswith(arguments.only):
            continue
        batches = [simulate(*inputs) for _ in range(-(-arguments.repetitions // BATCH))]
        rates = {column: np.mean([batch[column] for batch in batches]) for column in batches[0]}
        if table != heading:
            heading = table
            print(f"\n| {table} | {' | '.join(rates)} |\n|{' --- |' * (len(rates) + 1)}")
        cells = []
        for column, rate in rates.items():
            miss = misses(table, column, rate, arguments.repetitions)
            cells.append(f"{rate:.3f}" + " MISSED" * int(miss))
            missed |= miss
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"\n{time.process_time():.0f} s of CPU")
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
