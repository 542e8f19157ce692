import gzip
import math
from pathlib import Path

import polars as pl
import pytest
import yaml
from deltalake import DeltaTable, write_deltalake
from projects import Project

from recaudit.terminal.starter import write_config

USERS = range(60)


@pytest.fixture
def export(write):
    """Held-out items and lists, as ids joined by commas. The one hit is at rank 2."""

    def table(name, header, cell):
        text = header + "\n" + "".join(f"u{n}{cell(n)}\n" for n in USERS)
        write(f"export/{name}.gz", gzip.compress(text.encode()))

    table("shop.user", "user_id:token\tplan:token", lambda n: "\tfree" if n % 2 else "\tpaid")
    table("ground_truth.csv", "user_id,relevant_items_by_date", lambda n: f',"a{n},b{n}"')
    table("test_top3.csv", "user_id,plan,topk_items", lambda n: f',free,"x,a{n},y"')


def test_lists_and_held_out_rows_alone_run_from_init(export, tmp_path):
    project = Project(tmp_path)
    project.recaudit("init", "export")
    project.recaudit("tables")
    assert set(project.table("groups")["grouping"]) == {"plan"}
    gain = 1 / math.log2(3)
    ndcg = project.table("overall").filter(metric="ndcg")
    assert ndcg.select("users", "mean").row(0) == (60, pytest.approx(gain / (1 + gain)))

    # The same study, whose held-out rows are now a Delta table from which users get erased.
    rows = pl.DataFrame({"user_id": [f"u{n}" for n in USERS], "item_id": "x", "part": "test"})
    write_deltalake("truth", rows.to_arrow())
    config = yaml.safe_load(Path("config.yaml").read_text())
    config["sources"]["own"]["interactions"] = {"path": "truth", "part": "part"}
    Path("config.yaml").write_text(yaml.safe_dump(config))
    project.recaudit("data/prepared/own/interactions.parquet")
    DeltaTable("truth").delete("user_id = 'u7'")
    project.recaudit("data/prepared/own/interactions.parquet")
    assert pl.read_parquet("data/prepared/own/interactions.parquet").height == 59


def test_a_log_is_never_taken_for_held_out_rows_unless_its_name_says_so(export, write):
    write("latest.csv", "user_id,item_id,at\nu1,a1,2026-09-01\n")
    write_config([Path("latest.csv"), Path("export/test_top3.csv.gz")], Path("config.yaml"))
    source = yaml.safe_load(Path("config.yaml").read_text())["sources"]["own"]
    assert "held_out" not in source["interactions"]
    assert source["split"]["test_from"] == "YYYY-MM-DD"
