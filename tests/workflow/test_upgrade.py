"""format-1.zip is a study that commit 5a1e1b1 finished, on invented data."""

import zipfile
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal


def test_a_study_of_results_format_1_is_audited_again_without_training(empty):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(empty.folder)
    before = {name: empty.table(name) for name in ("groups", "mitigation")}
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
    assert {path: path.read_bytes() for path in kept} == kept
    for name, old in before.items():
        keys = [key for key in ("model", "metric", "group") if key in old.columns]
        new = empty.table(name).join(old.select(keys), keys, maintain_order="right")
        assert set(old.columns) <= set(new.columns)
        assert_frame_equal(*(one.select(*keys, pl.col("mean", "gap")) for one in (new, old)))
    assert "Nothing to be done" in empty.run()
