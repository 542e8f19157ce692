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


def _hashed(numbers):
    """Ids of 64 characters."""
    import hashlib

    import pyarrow as pa

    return pa.array([hashlib.sha256(b"%d" % number).hexdigest() for number in numbers])


def invent(users, models=1, depth=10, hashed=""):
    """A user has 1 to 9 test rows, 10 to 29 training rows, and lists with some hits. Ids are
    integers, and lists have a row for each item; or ids are `hashed`, and lists are arrays."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    users, depth, rng, writers = int(users), int(depth), np.random.default_rng(0), {}

    def write(name, **columns):
        table = pa.table(columns)
        if name not in writers:
            # With Arrow's usual limit, ten million users' hashed ids would fill 70 GB.
            options = {"dictionary_pagesize_limit": 1 << 23}
            writers[name] = pq.ParquetWriter(f"{name}.parquet", table.schema, **options)
        writers[name].write_table(table)

    named = _hashed if hashed else pa.array
    items = named(np.arange(ITEMS))
    genres = [f"g{a}|g{b}" for a, b in rng.integers(18, size=(ITEMS, 2))]
    write("items", item_id=items, categories=genres, provider=rng.integers(200, size=ITEMS))
    for start in range(0, users, 100_000):
        ids = named(np.arange(start, min(start + 100_000, users)))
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
        first = rng.integers(11, 31, (count, 1))
        row, place = np.nonzero(tested | (places >= first))
        part = pa.array(["train", "test"]).take((place < 10).astype(int))
        write("events", user_id=ids.take(row), item_id=items.take(own[row, place]), part=part)
        for model in range(int(models)):
            shown, found = own[:, 40:].copy(), tested[:, :10] & (rng.random((count, 10)) < 0.2)
            shown[:, :10][found] = own[:, :10][found]
            listed = items.take(shown.ravel())
            if hashed:
                arrays = pa.ListArray.from_arrays(np.arange(count + 1) * depth, listed)
                write(f"m{model}", user_id=ids, items=arrays)
            else:
                owners, ranks = np.divmod(np.arange(count * depth), depth)
                write(f"m{model}", user_id=ids.take(owners), item_id=listed, rank=ranks + 1)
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

    from recaudit.groups.people import People
    from recaudit.statistics.segment_search import SegmentSearch

    columns, hits = _planted(users)
    with timed():
        traits, scores = [trait(f"c{n}", codes) for n, codes in enumerate(columns)], hits * 1.0
        search = SegmentSearch(People([traits[0].grouping], traits), 10, 0)
        tested = [
            (one, search.p_value(scores[:, None], one, [])) for one in search.candidates(scores)
        ]
    assert [(one.column, one.value) for one in tested[0][0].segment] == [("c0", "A"), ("c1", "A")]
    assert tested[0][1] < 0.001


def divexplorer(users):
    import pandas as pd
    from divexplorer import DivergenceExplorer

    columns, hits = _planted(users)
    frame = pd.DataFrame({f"c{n}": codes for n, codes in enumerate(columns)} | {"hit": hits * 1})
    with timed():
        DivergenceExplorer(frame).get_pattern_divergence(min_support=0.02, boolean_outcomes=["hit"])


_LEVELS = {"gender": 2, "plan": 5, "country": 20}


def _experiment(users):
    import polars as pl

    users, rng = int(users), np.random.default_rng(0)
    before, sessions = rng.gamma(2, 10, users), 1 + rng.poisson(3, users)
    columns = {"user_id": np.arange(users), "before": before, "sessions": sessions}
    columns |= {
        "minutes": 0.7 * before + rng.gamma(2, 3, users),
        "clicks": rng.binomial(sessions, 0.3),
    }
    for name, count in (_LEVELS | {"arm": 2}).items():
        levels = pl.Series([f"{name} {n}" for n in range(count)])
        columns[name] = levels.gather(rng.integers(count, size=users))
    return pl.DataFrame(columns)


def _warm(analyse, users):
    analyse(_experiment(20_000))
    table = _experiment(users)
    with timed():
        analyse(table)


def experiment(users, segments=""):
    import recaudit

    def analyse(table):
        return recaudit.audit_outcomes(
            table,
            measures="minutes",
            ratios={"rate": ["clicks", "sessions"]},
            before={"minutes": "before"},
            columns={"arm": "arm"},
            groups=list(_LEVELS),
            release={"baseline": "arm 0", "candidate": "arm 1"},
            settings={"segments": bool(segments)},
        ).decision

    _warm(analyse, users)


def tea_tasting(users):
    """Its way to test a group is to be given that group's rows."""
    import tea_tasting as tt

    metrics = {
        "minutes": tt.Mean("minutes", "before"),
        "rate": tt.RatioOfMeans("clicks", "sessions"),
        "users": tt.SampleRatio(),
    }
    test = tt.Experiment(metrics, variant="arm")

    def analyse(table):
        table = table.drop("user_id")
        for name in _LEVELS:
            rows = table.drop(_LEVELS.keys() - {name})
            for part in rows.partition_by(name, include_key=False):
                test.analyze(part)
        test.analyze(table)

    _warm(analyse, users)


def impressions(rows):
    """Twenty for each user, in no order, in parts of a million."""
    import polars as pl

    rows, rng = int(rows), np.random.default_rng(0)
    users, surfaces = rows // 20, pl.Series(["home", "search", "up-next", "mail"])
    people = {name: rng.integers(count, size=users) for name, count in _LEVELS.items()}
    pl.DataFrame(people).with_row_index("user_id").write_parquet("users.parquet")
    for part in range(0, rows, 10**6):
        count = min(10**6, rows - part)
        surface, user = rng.integers(4, size=count), rng.integers(users, size=count)
        columns = {
            "user_id": user,
            "at": 1_780_000_000 + part // 100 + rng.integers(10**4, size=count),
        }
        columns |= {"arm": user % 2, "surface": surfaces.gather(surface)}
        columns |= {"click": rng.random(count) < 0.05 * (1 + surface)}
        pl.DataFrame(columns).write_parquet(f"impressions/{part}.parquet", mkdir=True)


def weeks(users, first, end):
    """Five impressions a user and week."""
    import polars as pl

    users, rng = int(users), np.random.default_rng(0)
    people = {name: rng.integers(count, size=users) for name, count in _LEVELS.items()}
    pl.DataFrame(people).with_row_index("user_id").write_parquet("users.parquet")
    for week in range(int(first), int(end)):
        rng, rows = np.random.default_rng([1, week]), 5 * users
        times = 1_788_739_200 + 604_800 * week + rng.integers(604_800, size=rows)
        columns = {"user_id": rng.integers(users, size=rows), "click": rng.random(rows) < 0.1}
        pl.DataFrame(columns | {"at": times}).write_parquet(f"weeks/{week}.parquet", mkdir=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
