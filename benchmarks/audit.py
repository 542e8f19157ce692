"""Time and memory of the audit, through the steps that the workflow runs.

    python benchmarks/audit.py study [--directory STUDY]   a finished study, beside Fairlearn
    python benchmarks/audit.py large [--users 360000]      generated lists of Last.fm's shape

Each step runs in a process of its own, so imports count. Nothing in STUDY is changed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from recaudit import steps
from recaudit.auditing.tables import Tables


def run_step(title: str, name: str, threads: int = 1, **arguments: Any) -> None:
    command = [sys.executable, "-P", Path(steps.__file__).with_name("__main__.py")]
    step = json.dumps({"name": name, "arguments": arguments}, default=str)
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    start = time.perf_counter()
    job = subprocess.Popen(
        [*command, step], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment
    )
    job.stdin.write(b"{}")
    job.stdin.close()
    _, status, usage = os.wait4(job.pid, 0)
    if status:
        raise SystemExit(f"{title} failed")
    report(title, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def report(title: str, wall: float, cpu: float, kilobytes: int | None = None) -> None:
    memory = f", {kilobytes / 2**20:.2f} GiB" if kilobytes else ""
    print(f"{title}: {wall:.1f} s, {cpu:.1f} s of CPU{memory}", flush=True)


def time_audit(directory: Path, dataset: str, scratch: Path) -> None:
    prepared, runs = directory / "data/prepared" / dataset, directory / "results/runs" / dataset
    models = sorted(path.name for path in runs.iterdir())
    seeds = sorted(int(path.name.removeprefix("seed-")) for path in (runs / models[0]).iterdir())
    folders = [runs / model / f"seed-{seed}" for model, seed in product(models, seeds)]
    run_step(
        f"Audit of {len(models)} models and {len(seeds)} seeds, one thread",
        "audit",
        dataset=dataset,
        models=models,
        seeds=seeds,
        k=[10],
        settings={},
        groups=prepared / "groups.parquet",
        splits=[prepared / f"splits/seed-{seed}.parquet" for seed in seeds],
        recommendations=[folder / "recommendations.parquet" for folder in folders],
        metrics=[folder / "user_metrics.parquet" for folder in folders],
        records=[folder / "run.json" for folder in folders],
        tables=[scratch / f"{name}.parquet" for name in Tables._fields],
    )


def time_fairlearn(directory: Path) -> None:
    from fairlearn.metrics import MetricFrame, mean_prediction

    scores = pl.read_parquet(min(directory.glob("results/runs/ml-100k/*/*/user_metrics.parquet")))
    groups = pl.read_parquet(directory / "data/prepared/ml-100k/groups.parquet")
    rows = scores.filter(k=10).join(groups.filter(grouping="age x gender"), "user_id")
    wall, cpu = time.perf_counter(), time.process_time()
    MetricFrame(
        metrics=mean_prediction,
        y_true=rows["ndcg"].to_numpy(),
        y_pred=rows["ndcg"].to_numpy(),
        sensitive_features=rows["group"].to_list(),
        n_boot=1000,
        ci_quantiles=[0.025, 0.975],
    )
    title = "Fairlearn, 1,000 draws of one model, metric and grouping"
    report(title, time.perf_counter() - wall, time.process_time() - cpu)


def generate(directory: Path, users: int) -> None:
    """A split of about 48 long-tailed items per user, and ten lists of depth 100."""
    random = np.random.default_rng(0)
    items = users * 4 // 9
    user_ids = pl.Series([random.bytes(20).hex() for _ in range(users)])  # as long as Last.fm's
    item_ids = pl.Series([random.bytes(18).hex() for _ in range(items)])

    def draw(per_user: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = (items ** random.random((users, per_user))).astype(np.int32)
        chosen = np.sort(chosen, axis=1) + np.arange(per_user, dtype=np.int32)  # now distinct
        owner = np.repeat(np.arange(users, dtype=np.int32), per_user)
        return owner, random.permuted(chosen % items, axis=1).ravel()

    def write(path: Path, owner: np.ndarray, item: np.ndarray, **columns: Any) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        ids = {"user_id": user_ids[owner], "item_id": item_ids[item]}
        pl.DataFrame(ids | columns).write_parquet(path)

    prepared = directory / "data/prepared/large"
    owner, item = draw(56)
    place = np.tile(np.arange(56), users)
    kept = place < random.integers(40, 57, users)[owner]
    part = pl.Series(["test", "valid", "train"])[np.minimum(place[kept] // 5, 2)]
    write(prepared / "splits/seed-1.parquet", owner[kept], item[kept], part=part)

    age = np.where(random.random(users) < 0.2, np.nan, 12 + random.gamma(3, 4.5, users).round())
    ages = np.where(np.isnan(age), 4, np.digitize(age, [20, 40, 60]))
    genders = random.choice(3, users, p=[0.24, 0.67, 0.09])
    both = np.where((ages == 4) | (genders == 2), 8, ages * 2 + genders)
    pl.concat(
        pl.DataFrame({"user_id": user_ids, "position": codes}).with_columns(
            grouping=pl.lit(name),
            group=pl.Series([*map(str, range(codes.max())), "unknown"])[codes],
            value=pl.Series(age if name == "age" else age * np.nan, nan_to_null=True),
        )
        for name, codes in {"gender": genders, "age": ages, "age x gender": both}.items()
    ).write_parquet(prepared / "groups.parquet")

    for model in range(10):
        folder = directory / f"results/runs/large/model-{model}/seed-1"
        rank = np.tile(np.arange(1, 101, dtype=np.int32), users)
        write(folder / "recommendations.parquet", *draw(100), rank=rank)
        record = {"format_version": 1, "family": "GNN" if model < 4 else "MF", "health": None}
        (folder / "run.json").write_text(json.dumps(record | {"evaluation": {"negatives": None}}))


def time_large(directory: Path) -> None:
    for model, folder in enumerate(sorted(directory.glob("results/runs/large/*/seed-1"))):
        ks, threads = [10, 20, 100 if model % 2 else 50], 1 + model // 5
        run_step(
            f"User metrics at k={ks}, {threads} threads",
            "user_metrics",
            threads,
            recommendations=folder / "recommendations.parquet",
            split=directory / "data/prepared/large/splits/seed-1.parquet",
            k=ks,
            metrics=folder / "user_metrics.parquet",
        )


def repeat_seed(directory: Path) -> None:
    """Make three seeds of the one. The audit reads each, so they cost what real ones would."""
    for first in list(directory.rglob("seed-1*")):
        for seed in ("2", "3"):
            first.with_name(first.name.replace("1", seed)).symlink_to(first)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["study", "large", "generate"])
    parser.add_argument("--directory", type=Path, default=Path())
    parser.add_argument("--users", type=int, default=360_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.case == "generate":
            generate(arguments.directory, arguments.users)
        elif arguments.case == "study":
            time_audit(arguments.directory, "ml-100k", scratch)
            time_fairlearn(arguments.directory)
        else:
            # In another process, as a child's peak memory starts from its parent's.
            options = ["--directory", scratch, "--users", str(arguments.users)]
            subprocess.run([sys.executable, __file__, "generate", *options], check=True)
            time_large(scratch)
            time_audit(scratch, "large", scratch)
            repeat_seed(scratch)
            time_audit(scratch, "large", scratch)


if __name__ == "__main__":
    main()
