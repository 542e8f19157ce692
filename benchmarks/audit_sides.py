"""The work that audit.py times. Peers run in their own environment, so imports are local."""

import json
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

ITEMS = 50_000


@contextmanager
def timed():
    started = time.process_time()
    yield
    print(f"{time.process_time() - started:.2f}")


def invent(users, models=1, depth=10, history=29):
    """Integer ids. A user has 1 to 9 test rows, lists with some hits, and from a third of `history`
    training rows to all of it."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    users, depth, rng, writers = int(users), int(depth), np.random.default_rng(0), {}

    def write(name, **columns):
        table = pa.table(columns)
        if name not in writers:
            writers[name] = pq.ParquetWriter(f"{name}.parquet", table.schema)
        writers[name].write_table(table)

    genres = [f"g{a}|g{b}" for a, b in rng.integers(18, size=(ITEMS, 2))]
    write(
        "items", item_id=np.arange(ITEMS), categories=genres, provider=rng.integers(200, size=ITEMS)
    )
    for start in range(0, users, 100_000):
        ids = np.arange(start, min(start + 100_000, users))
        count, width = len(ids), 40 + depth
        write(
            "users",
            user_id=ids,
            gender=rng.choice(["F", "M"], count, p=[0.3, 0.7]),
            age=(12 + rng.gamma(3, 8, count)).astype(int),
            town=np.char.add("town ", rng.integers(75, size=count).astype(str)),
        )
        own = np.sort(((ITEMS - width) ** rng.random((count, width))).astype(int)) + np.arange(
            width
        )
        own, places = rng.permuted(own, axis=1), np.arange(40)
        tested = places < rng.integers(1, 10, (count, 1))
        first = rng.integers(40 - int(history), 40 - int(history) // 3, (count, 1))
        row, place = np.nonzero(tested | (places >= first))
        part = pa.array(["train", "test"]).take((place < 10).astype(int))
        write("events", user_id=ids[row], item_id=own[row, place], part=part)
        for model in range(int(models)):
            shown, found = own[:, 40:].copy(), tested[:, :10] & (rng.random((count, 10)) < 0.2)
            shown[:, :10][found] = own[:, :10][found]
            ranks = np.tile(np.arange(1, depth + 1), count)
            write(f"m{model}", user_id=ids.repeat(depth), item_id=shown.ravel(), rank=ranks)
    for writer in writers.values():
        writer.close()


def convert():
    import gzip

    import polars as pl

    events = pl.read_parquet("events.parquet")
    for ending, write in {"csv": events.write_csv, "jsonl": events.write_ndjson}.items():
        write(f"events.{ending}")
    events.write_ipc("events.feather")
    events.head(10**6).write_excel("events.xlsx")
    Path("events.csv.gz").write_bytes(gzip.compress(Path("events.csv").read_bytes(), 6))


def _read(name, **options):
    import pandas as pd

    return pd.read_parquet(f"{name}.parquet", **options)


def _rows(part):
    return _read("events", columns=["user_id", "item_id"], filters=[("part", "=", part)])


def frames(inputs="", groups="null"):
    from recaudit import audit

    lists = {path.stem: _read(path.stem) for path in sorted(Path().glob("m*.parquet"))}
    given = (
        lists,
        _rows("test"),
        _read("users", columns=None if inputs else ["user_id", "gender", "age"]),
    )
    more = {"train": _rows("train"), "items": _read("items")} if inputs else {}
    with timed():
        audit(*given, groups=json.loads(groups), settings={"small_groups": "show"}, **more)


def rectools():
    """Five metrics for each user, and their bare means by age and gender together."""
    import pandas as pd
    from fairlearn.metrics import MetricFrame, mean_prediction
    from rectools import metrics

    lists, held_out, users = _read("m0"), _rows("test"), _read("users").set_index("user_id")
    kinds = metrics.NDCG, metrics.Recall, metrics.Precision, metrics.MRR, metrics.HitRate
    with timed():
        users["age"] = pd.cut(users["age"], [0, 20, 40, 60, 200], right=False).astype(str)
        for kind in kinds:
            scores = kind(k=10).calc_per_user(lists, held_out).reindex(users.index)
            features = {"sensitive_features": users[["age", "gender"]]}
            MetricFrame(metrics=mean_prediction, y_true=scores, y_pred=scores, **features)


def _planted(users):
    rng = np.random.default_rng(0)
    columns = [rng.integers(levels, size=int(users)) for levels in (4, 5, 2, 3, 6, 4, 3, 5)]
    return columns, rng.random(int(users)) < np.where(columns[0] + columns[1], 0.4, 0.26)


def segments(users):
    from worlds import trait

    from recaudit.statistics.segment_search import SegmentSearch

    columns, hits = _planted(users)
    with timed():
        traits, scores = [trait(f"c{n}", codes) for n, codes in enumerate(columns)], hits * 1.0
        search = SegmentSearch(traits, len(hits), 10, 0)
        tested = {
            one.text: search.p_value(scores[:, None], one, []) for one in search.candidates(scores)
        }
    assert tested["c0 A and c1 A"] < 0.001


def divexplorer(users):
    import pandas as pd
    from divexplorer import DivergenceExplorer

    columns, hits = _planted(users)
    frame = pd.DataFrame({f"c{n}": codes for n, codes in enumerate(columns)} | {"hit": hits * 1})
    with timed():
        DivergenceExplorer(frame).get_pattern_divergence(min_support=0.02, boolean_outcomes=["hit"])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
