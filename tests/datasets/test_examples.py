"""The guides' examples, through Snakemake."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest
from projects import ROOT, copy_of


def snakemake(folder, *arguments, env=None):
    command = [sys.executable, "-m", "snakemake", *arguments, "--snakefile", ROOT / "Snakefile"]
    command += ["--cores", "2", "--directory", folder, "--configfile", folder / "config.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr


def test_own_data(tmp_path):
    folder = copy_of("own-data", tmp_path / "study")
    snakemake(folder, "tables")
    groups = pl.read_parquet(folder / "results/groups.parquet").filter(model="Pop", metric="ndcg")
    assert set(groups.filter(grouping="gender")["group"]) == {"F", "M", "(small groups)"}
    ages = groups.filter(grouping="age")
    assert ages["users"].sum() == 35
    assert ages.filter(group="unknown")["users"].item() == 2
    totals = pl.read_csv(folder / "results/data.csv").filter(grouping="all")
    assert totals.filter(stage="merged")["rows"].item() == 1
    assert totals.filter(stage="unevaluated")["users"].item() == 1


def test_own_lists_are_audited_without_torch(tmp_path):
    folder = copy_of("own-lists", tmp_path / "study")
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    snakemake(folder, "tables", env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)})
    groups = pl.read_parquet(folder / "results/groups.parquet").filter(metric="mrr")
    # Paid users' hits are at ranks 1, 1 and 2; of the free users only one has a hit, at rank 3.
    means = dict(groups.select("group", "mean").rows())
    assert means == pytest.approx({"paid": (1 + 1 + 1 / 2) / 3, "free": 1 / 3 / 3})
    record = json.loads((folder / "results/runs/shop/production/seed-1/run.json").read_text())
    for count in ("unknown_users", "unknown_items", "repeated", "seen", "users_without_list"):
        assert record["lists"][count] == 1


def test_files_put_in_by_hand_outlast_snakemakes_cleaning(tmp_path):
    raw = tmp_path / "data/raw/ml-100k"
    raw.mkdir(parents=True)
    (raw / "u.data").write_text("1\t5\t3\t10\n1\t6\t3\t11\n")
    (raw / "u.user").write_text("1|24|M|writer|85711\n")
    (tmp_path / "config.yaml").write_text("datasets: [ml-100k]")
    groups = "data/prepared/ml-100k/groups.parquet"
    snakemake(tmp_path, groups, "--forceall")
    assert pl.read_parquet(tmp_path / groups)["group"].to_list() == ["M", "20-39", "20-39 x M"]
    snakemake(tmp_path, groups, "--delete-all-output")
    assert not (tmp_path / groups).exists()
    assert sorted(path.name for path in raw.iterdir()) == ["u.data", "u.user"]
