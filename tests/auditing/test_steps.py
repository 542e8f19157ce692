from itertools import product

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from recaudit.auditing.settings import AuditSettings
from recaudit.auditing.tables import Tables
from recaudit.core.record import checksum, write_record
from recaudit.core.spreadsheet import write_table
from recaudit.errors import InputError
from recaudit.workflow.steps import audit, gather_tables, user_metrics

AS_TEXT = pl.col("user_id", "item_id").cast(pl.String)
MODELS = {"ItemKNN": "CF", "LightGCN": "GNN", "Pop": "baseline"}


def run_study(folder, shop, sources, unhealthy=(), k=10):
    """`sources` says, for each seed, which of the shop's lists each model gives."""
    split, groups = folder / "split.parquet", folder / "groups.parquet"
    parts = {"train": shop.train, "test": shop.held_out}
    pl.concat(
        rows.select(AS_TEXT, part=pl.lit(part)) for part, rows in parts.items()
    ).write_parquet(split)
    gender = pl.col("gender").fill_null("unknown")
    shop.users.select(
        pl.col("user_id").cast(pl.String),
        grouping=pl.lit("gender"),
        group=gender,
        position=gender.rank("dense") - 1,
        value=pl.lit(None, pl.Float64),
    ).write_parquet(groups)
    files = {"recommendations": [], "metrics": [], "records": []}
    for model, seed in product(MODELS, sources):
        lists, metrics, record = (folder / f"{model}-{seed}-{name}" for name in files)
        source = sources[seed].get(model, model)
        shop.lists.filter(model=source).with_columns(AS_TEXT).write_parquet(lists)
        user_metrics.run(recommendations=lists, split=split, k=[10], metrics=metrics)
        bad = (model, seed) in unhealthy
        health = {"beats_pop": not bad, "still_improving": bad, "epochs": 3}
        fields = {"family": MODELS[model], "health": health, "evaluation": {"negatives": None}}
        write_record(record, data_checksum=checksum(split), **fields)
        for paths, path in zip(files.values(), (lists, metrics, record), strict=True):
            paths.append(path)
    own, joined = ([folder / at / f"{name}.parquet" for name in Tables._fields] for at in "ab")
    audit.run(
        dataset="shop",
        models=list(MODELS),
        seeds=list(sources),
        k=[k],
        settings=AuditSettings(draws=199),
        groups=groups,
        splits=[split] * len(sources),
        tables=own,
        **files,
    )
    gather_tables.run(parts=own, tables=joined, summary=folder / "summary.txt")
    return Tables(*map(pl.read_parquet, joined))


def test_repeating_a_seed_adds_no_evidence_and_equals_the_python_call(tmp_path, shop, shop_tables):
    tables = run_study(tmp_path, shop, {1: {}, 2: {}, 3: {}})
    columns = ["model", "group", "users", "mean", "gap_low", "p_value", "adjusted_gap"]
    expected = shop_tables.groups.filter(k=10, grouping="gender")
    assert_frame_equal(tables.groups.select(columns), expected.select(columns))


def test_users_are_averaged_over_seeds(tmp_path, shop, shop_tables):
    tables = run_study(tmp_path, shop, {1: {}, 2: {"ItemKNN": "Pop"}})
    both = pl.col("model").is_in(["ItemKNN", "Pop"])
    row = tables.overall.filter(model="ItemKNN", metric="ndcg").row(0, named=True)
    means = shop_tables.overall.filter(both, metric="ndcg", k=10)["mean"]
    assert (row["users"], row["seeds"]) == (300, 2)
    assert (row["mean"], row["seed_sd"]) == pytest.approx((means.mean(), means.std()))
    gaps = shop_tables.groups.filter(both, "primary", group="F")["gap"]
    women = tables.groups.filter("primary", model="ItemKNN", group="F")
    assert women.select("gap", "gap_seed_sd").row(0) == pytest.approx((gaps.mean(), gaps.std()))


def test_one_bad_seed_marks_its_model_in_every_table(tmp_path, shop):
    tables = run_study(tmp_path, shop, {1: {}, 2: {}}, unhealthy=[("LightGCN", 2)])
    for name, table in tables._asdict().items():
        if "model" in table.columns and name != "health":
            assert (table["flagged"] == (table["model"] == "LightGCN")).all(), name
    assert set(tables.comparisons.filter("other_flagged")["other"]) == {"LightGCN"}
    assert set(tables.families["flagged_models"]) == {"LightGCN"}
    assert tables.health.filter("flagged").select("model", "seed").rows() == [("LightGCN", 2)]
    summary = (tmp_path / "summary.txt").read_text(encoding="utf-8")
    (line,) = (line for line in summary.splitlines() if "LightGCN" in line)
    assert "gender F (-0." in line
    assert "no better than Pop; still improving" in line
    assert "gender X (2 users)" in summary


def test_metrics_from_another_study_are_refused(tmp_path, shop):
    with pytest.raises(InputError, match="ItemKNN, seed 1"):
        run_study(tmp_path, shop, {1: {}}, k=5)


def test_csv_twins_keep_formulas_as_text(tmp_path):
    frame = pl.DataFrame({"group": ["=1+1", " @x", "-1", "<20", None], "gap": -0.5})
    write_table(frame, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(frame)
    twin = pl.read_csv(tmp_path / "t.csv")
    assert twin["group"].to_list() == ["'=1+1", "' @x", "'-1", "<20", None]
    assert twin["gap"].equals(frame["gap"])
