"""A study that is cut into shards, at a size that the environment lowers."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from untidy import STUDY, write_untidy

SIZE = "RECAUDIT_ITEMS_IN_A_SHARD"
RUN = "results/runs/shop/best/seed-1"


@pytest.fixture
def untidy(empty):
    write_untidy(empty.folder)
    empty.configure(**STUDY)
    return empty


def test_the_number_of_shards_changes_no_table_and_leaves_no_stale_file(untidy, monkeypatch):
    def results():
        tables = {path.stem: untidy.table(path.stem) for path in folder.glob("results/*.parquet")}
        lists = map(pl.read_parquet, sorted(folder.glob(f"{RUN}/**/recommendations.parquet")))
        return tables | {"lists": pl.concat(lists)}, (folder / "results/summary.txt").read_text()

    folder = untidy.folder
    untidy.recaudit("tables")
    whole, summary = results()
    assert not [*folder.glob("logs/deal_*"), *folder.glob("logs/choose_*"), *folder.rglob("shard*")]

    monkeypatch.setenv(SIZE, "10000")
    untidy.recaudit("tables")
    sharded, sharded_summary = results()
    assert len(list(folder.glob(f"{RUN}/shard-*"))) == 3
    assert sharded.keys() == whole.keys() > {"data", "findings", "changes", "providers", "notions"}
    for name, table in whole.items():
        assert_frame_equal(sharded[name], table, rel_tol=1e-9, abs_tol=1e-12)
    assert sharded_summary == summary
    assert not untidy.plan("tables")

    monkeypatch.delenv(SIZE)
    (folder / RUN / "shard-1/notes.txt").write_text("mine")
    (folder / RUN / "shard-2/run.json").write_text("edited")
    untidy.recaudit("data/prepared/shop/interactions.parquet")
    assert not list(folder.glob("data/prepared/shop/shard-*"))
    assert [path.name for path in folder.glob(f"{RUN}/shard-*/*")] == ["notes.txt"]
    assert [path.read_text() for path in folder.glob("results/replaced/**/run.json")] == ["edited"]


def test_a_fault_in_one_shard_names_its_lines(untidy, monkeypatch):
    monkeypatch.setenv(SIZE, "15000")
    lists = untidy.folder / "plain.csv"
    lines = len(lists.read_text().splitlines())
    lists.write_text(lists.read_text() + "u300,i1,99\nu300,i2,99\n")
    terminal = untidy.recaudit("results/runs/shop/plain/seed-1/shard-2/run.json", status=2)
    assert f"plain.csv, lines {lines + 1} and {lines + 2}: user 'u300' has both" in terminal
