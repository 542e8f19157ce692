"""The example of docs/extending.md, through Snakemake."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

from recaudit.core.record import read_record

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "own-model"


def test_the_example_trains_and_an_edit_makes_its_runs_stale(tmp_path):
    for name in ("config.yaml", "my_models.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    runs = [f"results/runs/ml-100k/{model}/seed-1" for model in ("SVD", "MF")]

    def snakemake(*options):
        command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile", *options]
        command += ["--cores", "1", "--", *(f"{run}/run.json" for run in runs)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    snakemake()
    for run in runs:
        health = read_record(tmp_path / run / "run.json").health
        assert health.beats_pop
        assert not health.still_improving
        assert len(pl.read_parquet(tmp_path / run / "recommendations.parquet")) == 943 * 100
    assert read_record(tmp_path / runs[0] / "run.json").settings == {"factors": 16}

    source = tmp_path / "my_models.py"
    source.write_text(source.read_text().replace("softplus(-margins)", "relu(1 - margins)"))
    assert re.findall(r"^(?:local)?rule (\w+):", snakemake("-n"), re.M) == ["train", "train"]


def test_the_guide_shows_the_example():
    guide = (ROOT / "docs" / "extending.md").read_text()
    for language, name in ("python", "my_models.py"), ("yaml", "config.yaml"):
        shown = re.search(rf"```{language}\n(.*?)```", guide, re.S)[1]
        assert shown in (EXAMPLE / name).read_text()
