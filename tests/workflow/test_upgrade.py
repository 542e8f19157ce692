"""format-1.zip and format-2.zip are studies that commits 5a1e1b1 and bda38e6 finished, on invented
data. Neither holds Snakemake's own records."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from recaudit.core.trials import Trial, write_trials
from recaudit.workflow.keeping import keep
from recaudit.workflow.receipts import Receipt

NEAR = "results/runs/shop/near/seed-1"


def unpack(name, folder):
    with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
        archive.extractall(folder)


def test_a_study_of_results_format_1_is_audited_again_without_training(empty):
    unpack("format-1.zip", empty.folder)
    summary = (empty.folder / "results/summary.txt").read_text()
    before = {"groups": empty.table("groups"), "remedies": empty.table("mitigation")}
    before["remedies"] = (
        before["remedies"]
        .filter(pl.col("group") != "all")
        .select("model", "group", "mean", "gap", metric=pl.lit("ndcg"))
    )
    trained = [
        *empty.folder.glob("results/runs/shop/[EL]*/*/run.json"),
        *empty.folder.rglob("strength-*/run.json"),
    ]
    kept = {
        path: path.read_bytes()
        for path in [*trained, *empty.folder.rglob("recommendations.parquet")]
    }

    empty.recaudit("--config", "keep_runs=true")

    assert len(kept) == 9
    assert next(empty.folder.glob("results/replaced/*/results/summary.txt")).read_text() == summary
    assert {path: path.read_bytes() for path in kept} == kept
    for name, old in before.items():
        keys = [key for key in ("model", "metric", "group") if key in old.columns]
        new = empty.table(name).join(old.select(keys), keys, maintain_order="right")
        assert set(old.columns) <= set(new.columns)
        assert_frame_equal(*(one.select(*keys, pl.col("mean", "gap")) for one in (new, old)))
    assert "Nothing to be done" in empty.run()


def test_a_run_of_results_format_2_is_kept_or_else_moved_aside(empty):
    unpack("format-2.zip", empty.folder)
    config = yaml.safe_load((empty.folder / "config.yaml").read_text())
    del config["variants"]["near"]["k"], config["release"]
    config |= {"models": ["EASE", "near"], "keep_runs": True}
    (empty.folder / "config.yaml").write_text(yaml.safe_dump(config))
    runs = empty.stamps()
    lists = (empty.folder / NEAR / "recommendations.parquet").read_bytes()

    ending = empty.recaudit("tables")

    (moved,) = (empty.folder / "results/replaced").iterdir()
    assert f"Moved aside to {moved}: 1 earlier run\n" in ending
    assert (moved / NEAR / "recommendations.parquet").read_bytes() == lists
    record = empty.folder / NEAR / "run.json"
    assert (moved / NEAR / "run.json").read_bytes() == runs.pop(record)[1]
    assert json.loads(record.read_text())["settings"]["k"] > 1
    assert runs.items() < empty.stamps().items()
    assert not list(empty.folder.glob("results/release.*"))
    assert not list(empty.folder.glob("results/**/changes.*"))


@pytest.mark.parametrize(
    ("stored", "configured", "code", "now", "tuned", "kept"),
    [
        ({"k": 1}, None, "old", {"k": 1}, None, True),
        ({"k": 1}, None, "old", {}, None, False),
        ({"k": 1}, {"k": 1}, "old", {}, None, False),
        ({"k": 1}, {}, "old", {}, None, True),  # the default of that code
        ({"k": 1}, {"k": 1}, "new", {"k": 1}, None, False),  # the same code, so other data
        ({"k": 1}, None, "old", {}, {"k": 1}, True),
        ({"k": 1}, {}, "old", {}, {"k": 2}, False),
        ({"shrink": 0.0}, None, "old", {}, None, False),
        ({"shrink": 30.0, "alpha": 0.5}, None, "old", {}, None, True),  # that format's defaults
        ({"shrink": 10.0, "alpha": 0.25}, None, "old", {}, None, True),  # today's, for this data
        ({"shrink": 30.0, "alpha": 0.25}, None, "old", {}, None, False),
        ({"shrink": 0.0}, "format 1", "old", {"alpha": 0.5}, None, True),  # before it was a setting
        ({"shrink": 0.0}, "format 1", "old", {}, None, True),
    ],
)
def test_keep_runs_compares_every_setting(
    tmp_path, monkeypatch, stored, configured, code, now, tuned, kept
):
    monkeypatch.chdir(tmp_path)
    unpack("format-2.zip", tmp_path)
    path = Path(NEAR, "run.json")
    record = json.loads(path.read_text()) | {"settings": stored}
    last = Receipt(code, "", {}, {})
    if configured == "format 1":
        record["format_version"] = 1
    elif configured is not None:
        last = replace(last, configured={"settings": configured, "repeats": False})
    path.write_text(json.dumps(record))
    write_trials(Path("trials.json"), [Trial(0, tuned, "complete", 1.0)])
    files = ("recommendations", "validation", "training")
    job = {name: f"{NEAR}/{name}.parquet" for name in files} | {
        "record": path,
        "split": "data/prepared/shop/splits/seed-1.parquet",
        "trials": ["trials.json"] if tuned else [],
        "model": "ItemKNN",
        "settings": now,
        "evaluation": record["evaluation"],
        "mitigation": None,
        "repeats": False,
        "label": "near",
    }
    assert keep(job, last, Receipt("new", "", {}, {})) == kept
