"""Run RecBole's general recommenders through the training step, and print a table.

    python benchmarks/recbole_models.py SPLIT --users 200 --items 300 --epochs 1   # every model
    python benchmarks/recbole_models.py SPLIT --models BPR MultiVAE   # trained until they stop

SPLIT is a study's split, such as data/prepared/ml-100k/splits/seed-1.parquet.
"""

import argparse
import tempfile
import time
from contextlib import redirect_stderr
from dataclasses import fields
from io import StringIO
from pathlib import Path

import polars as pl
import recbole

from recaudit.core.record import read_record
from recaudit.errors import InputError
from recaudit.models import registry
from recaudit.models.recbole import offered
from recaudit.training.evaluation import Evaluation
from recaudit.workflow.steps import train


def health(model, split, epochs):
    folder = split.parent
    keys = {field.name for field in fields(registry.load(model).Settings)}
    with redirect_stderr(StringIO()):
        train.run(
            split=split,
            model=model,
            settings={"epochs": epochs} if epochs and "epochs" in keys else {},
            seed=1,
            evaluation=Evaluation(),
            device="cpu",
            memory_limit_mb=None,
            label=model,
            recommendations=folder / "recommendations.parquet",
            training=folder / "training.parquet",
            record=folder / "run.json",
            validation=folder / "validation.parquet",
            repeats=False,
            family="other",
            fingerprint=model,
        )
    return read_record(folder / "run.json").health


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("split", type=Path)
    parser.add_argument("--models", nargs="+", default=[*offered.WORKING, *offered.REFUSED])
    parser.add_argument("--users", type=int, help="keep only this many users")
    parser.add_argument("--items", type=int, help="keep only this many items, the most popular")
    parser.add_argument("--epochs", type=int)
    given = parser.parse_args()

    rows = pl.read_parquet(given.split)
    users = rows["user_id"].unique().sort()[: given.users]
    counts = rows["item_id"].value_counts().sort("count", "item_id", descending=True)
    items = counts["item_id"][: given.items]
    rows = rows.filter(pl.col("user_id").is_in(list(users)), pl.col("item_id").is_in(list(items)))
    print(f"RecBole {recbole.__version__}, {len(users)} users, {len(rows):,} rows\n")
    print("| model | best epoch | epochs | validation NDCG@10 | Pop's | CPU s | wall s |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        split = Path(folder) / "split.parquet"
        rows.write_parquet(split)
        for name in given.models:
            cpu, wall = time.process_time(), time.perf_counter()
            try:
                found = health(f"recbole:{name}", split, given.epochs)
            except InputError as refusal:
                print(f"| {name} | {refusal} |")
                continue
            print(
                f"| {name} | {found.best_epoch} | {found.epochs} | "
                f"{found.valid_ndcg:.3f} | {found.pop_valid_ndcg:.3f} | "
                f"{time.process_time() - cpu:.1f} | {time.perf_counter() - wall:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
