"""Estimates of a table's size, the shards and memory that follow from them, and the limits."""

import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from snakemake.iocontainers import Wildcards

from recaudit.config.problems import validated
from recaudit.config.study import Study
from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.settings import InteractionsFile, OwnLists
from recaudit.errors import InputError
from recaudit.plan import sharding
from recaudit.plan.compiler import compile_plan
from recaudit.plan.sizes import size_of
from recaudit.reading import limits
from recaudit.workflow.resources import needs_by_load

USERS, DEPTH = 20_000, 50
SOURCE = {"interactions": {"path": "events.csv", "held_out": True}}


@pytest.fixture
def lists(write):
    write("events.csv", "user_id,item_id\n" + "".join(f"{n},{n}\n" for n in range(100)))
    items = np.random.default_rng(0).integers(10**4, 10**5, (USERS, DEPTH))
    frame = pl.DataFrame({"user_id": np.arange(USERS) + 10**5, "item_id": items.tolist()})
    frame.write_parquet("lists.parquet")
    return frame


def shards_of(source=SOURCE, **changes):
    variants = {"m": {"recommendations": {"path": "lists.parquet"}}}
    config = {"datasets": ["d"], "sources": {"d": source}, "models": ["m"], "variants": variants}
    return sharding.Sharding(
        compile_plan(validated(Study, config | {"seeds": [1]} | changes), Path("settings"))
    )


def test_items_and_users_are_estimated_whatever_the_shape(lists, write):
    lists.write_ndjson("lists.jsonl")
    long = lists.explode("item_id").write_csv()
    write("lists.csv", long)
    write("lists.csv.gz", gzip.compress(long.encode(), 1))
    for name, error in {"parquet": 0, "jsonl": 0.02, "csv": 0.02, "csv.gz": 0.5}.items():
        size = size_of(OwnLists(path=Path(f"lists.{name}")))
        assert (size.items, size.users) == pytest.approx((USERS * DEPTH, USERS), rel=error)


def test_only_a_large_study_that_needs_no_other_users_has_shards(lists, monkeypatch):
    assert shards_of().folders == [""]
    monkeypatch.setattr(sharding, "_ITEMS_IN_A_SHARD", 250_000)
    assert shards_of().count == shards_of(SOURCE | {"k_core": {"user": 2}}).count == 4
    assert shards_of(SOURCE | {"k_core": 2}).count == shards_of(models=["m", "Pop"]).count == 1

    memory = needs_by_load(shards_of(), 100, listed=40)["mem_mb"]
    jobs = [Wildcards(fromdict={"dataset": "d", "shard": one}) for one in ("", "/shard-1")]
    assert [memory(job, [], 1) for job in jobs] == [140, 110]


def test_a_table_past_a_limit_is_refused(lists, monkeypatch):
    table = InteractionsFile(path=Path("events.csv"))
    monkeypatch.setattr(sharding, "_MOST_IN_ONE_JOB", 10**5)
    with pytest.raises(InputError, match="1,000,000 items, but training a model needs all users"):
        shards_of(models=["m", "Pop"]).check()
    monkeypatch.setattr(limits, "MOST_IDS", 99)
    with pytest.raises(InputError, match="more than 99 different ids in 'user_id'"):
        EventReader([(table, None, None)])
    monkeypatch.setattr(limits, "MOST_ROWS", 50)
    with pytest.raises(InputError, match="more than 50 rows"):
        EventReader([(table, None, None)])
    with pytest.raises(InputError, match="more than 50 rows"):
        shards_of().check()
