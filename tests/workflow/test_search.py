import json
import shutil

import polars as pl
import pytest
from projects import EVERYTHING, Project, write_shop

from recaudit.core.trials import at_edge


def test_the_winner_is_audited_and_a_larger_budget_keeps_the_trials(everything, tmp_path):
    trials = everything.table("trials")
    best = trials.sort("objective", descending=True, maintain_order=True).row(0, named=True)
    record = json.loads((everything.folder / "results/runs/shop/tuned/seed-1/run.json").read_text())
    assert (trials.height, trials["chosen"].sum(), best["chosen"]) == (12, 1, True)
    assert record["settings"] == json.loads(best["settings"])
    assert record["health"]["valid_ndcg"] == pytest.approx(best["objective"])
    page = (everything.folder / "results/report.html").read_text()
    assert "The settings of tuned and fair" not in page
    assert "The settings of tuned were tuned" in page

    project = Project(shutil.copytree(everything.folder, tmp_path / "study"))
    tuned = EVERYTHING["variants"]["tuned"] | {"tuning": {"trials": 15}}
    project.configure(**EVERYTHING | {"variants": EVERYTHING["variants"] | {"tuned": tuned}})
    terminal = project.run("results/datasets/shop/trials.parquet")
    assert terminal.count("validation NDCG@10") == 3
    longer = pl.read_parquet(project.folder / "results/datasets/shop/trials.parquet")
    assert (
        longer.head(12).select("settings", "seconds").equals(trials.select("settings", "seconds"))
    )


def test_test_rows_play_no_part_and_poor_trials_are_pruned(empty):
    write_shop(empty.folder)
    rows = pl.read_csv(empty.folder / "events.csv").with_row_index()
    part = pl.when(pl.col("index") % 10 < 2).then(pl.lit("test")).otherwise(pl.lit("train"))
    rows, found = rows.with_columns(part=part), []
    swapped = rows.with_columns(
        user_id=pl.when(part="test")
        .then(pl.col("user_id").shift(-20, fill_value="u0"))
        .otherwise("user_id")
    )
    swapped = swapped.sort("part", descending=True, maintain_order=True).unique(
        ["user_id", "item_id"], keep="first"
    )
    space = {"learning_rate": [1e-6, 1e-5, 0.02, 0.05][::-1], "n_layers": [1, 2]}
    variant = {
        "model": "LightGCN",
        "search": space,
        "tuning": {"worst_of": "gender", "parallel": 1},
    }
    source = {
        "interactions": {"path": "events.csv", "part": "part"},
        "users": {"path": "people.csv"},
    }
    empty.configure(
        models=["m"],
        variants={"m": variant},
        sources={"shop": source},
        seeds=[1],
        training={"epochs": 25},
    )
    for events in rows, swapped:
        events.write_csv(empty.folder / "events.csv")
        assert "rule search" in empty.run("results/datasets/shop/trials.parquet")
        found.append(
            pl.read_parquet(empty.folder / "results/datasets/shop/trials.parquet").drop("seconds")
        )
    assert found[0].equals(found[1])
    assert set(found[0]["state"]) == {"complete", "pruned"}


def test_a_choice_at_the_edge_of_its_range_is_noticed():
    space = {"a": [1, 2, 3], "b": [0, 1, 2], "c": {"low": 0.001, "high": 1.0, "log": True}}
    assert at_edge({"a": 3, "b": 0, "c": 0.03}, space) == ["a"]
    assert at_edge({"a": 2, "b": 2, "c": 0.0011}, space) == ["b", "c"]


def test_folds_are_pooled_into_one_audit_and_a_split_with_no_valid_rows_is_assessed(empty):
    write_shop(empty.folder)
    source = {"interactions": {"path": "events.csv"}, "split": {"method": "k-fold", "folds": 2}}
    empty.configure(models=["Pop"], seeds=[1], training={}, sources={"shop": source})
    empty.run("tables")
    folds = pl.read_parquet(empty.folder / "results/runs/shop/Pop/*/user_metrics.parquet")
    assert folds["held_out"].sum() == 1200
    row = empty.table("overall").filter(metric="ndcg").select("users", "seeds", "mean").row(0)
    assert row == pytest.approx((60, 1, folds["ndcg"].mean()))
