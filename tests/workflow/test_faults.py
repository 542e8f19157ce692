"""Whatever goes wrong, finished work stays and unfinished work does not pass for finished."""

import json
import re
import signal
import subprocess
import sys

import polars as pl

# A user's own model, which is LightGCN until a file tells it to die or to break.
OWN_MODELS = """
import os, signal
from pathlib import Path

from recaudit.models.lightgcn import LightGCN
from recaudit.training import checkpoint

checkpoint.SECONDS_BETWEEN_SAVES = 0


class Mortal(LightGCN):
    started = 0

    def start_epoch(self):
        self.started += 1
        Path("epochs-run").write_text(str(self.started))
        if self.started == 2 and Path("die").exists():
            os.kill(os.getpid(), signal.SIGKILL)


class Broken(LightGCN):
    def loss(self, batch):
        loss = super().loss(batch)
        return loss._replace(penalty=loss.penalty * float("nan"))
"""
# No file may grow past 512 bytes, so writes fail midway with an error.
FULL_DISK = "trap '' XFSZ; ulimit -f 1"
ODD = 'it\'s "$(touch leaked)" `touch leaked` a..b; =1+1 & 5% <i>'


def lists(model):
    return f"results/runs/shop/{model}/seed-1/recommendations.parquet"


def test_failed_jobs_harm_no_others_and_a_killed_one_resumes(project, finished):
    project.folder = project.folder.rename(project.folder.with_name(ODD))
    folder = project.folder
    (folder / "mine.py").write_text(OWN_MODELS)
    (folder / "die").touch()
    variants = {ODD: {"model": "mine:Mortal"}, "bad": {"model": "mine:Broken"}}
    project.configure(models=["Pop", "LightGCN", *variants], variants=variants, seeds=[1])
    intact = (folder / lists("Pop")).stat().st_mtime_ns

    ending = project.run(succeeds=False).partition("\nFailed: ")[2]

    assert "shop/bad/seed-1: mine:Broken failed: the loss is nan" in ending
    assert f"log: {folder}/logs/train/shop/bad/seed-1.log" in ending
    assert "stopped with no message" in ending
    assert not (folder / lists(ODD)).exists()
    assert not (folder / lists("bad")).exists()
    assert (folder / lists("Pop")).stat().st_mtime_ns == intact

    (folder / "die").unlink()
    assert "Results:" not in project.run(lists(ODD))  # the old tables lack this model

    assert (folder / "epochs-run").read_text() == "1"
    uninterrupted = pl.read_parquet(finished.folder / lists("LightGCN"))
    assert pl.read_parquet(folder / lists(ODD), glob=False).equals(uninterrupted)
    assert not list(folder.rglob("checkpoint*"))
    assert not list(folder.parent.rglob("leaked"))


def test_a_full_disk_leaves_no_step_with_a_cut_output(project, finished):
    records = map(json.loads, (p.read_text() for p in project.folder.glob(".snakemake/metadata/*")))
    commands = {record["rule"]: record["shellcmd"] for record in records if record["shellcmd"]}
    assert {"prepare", "split", "train", "score_users", "audit"} <= set(commands)
    for receipt in project.folder.rglob("*.receipt"):  # with a valid one, a step has nothing to do
        receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"arguments": ""}))

    def written():
        paths = (p for top in ("data", "results") for p in (project.folder / top).rglob("*.*"))
        return {path: path.read_bytes() for path in paths if ".started." not in path.name}

    before = written()
    del commands["train_cpu"]  # the same step as `train`

    for rule, command in commands.items():
        limited = ["bash", "--posix", "-o", "pipefail", "-c", f"{FULL_DISK}; {command}"]
        done = subprocess.run(limited, cwd=project.folder, capture_output=True, text=True)
        assert done.returncode, rule
        assert re.search(r"^(?!tee).*(File too large|disk full)", done.stderr, re.M), done.stderr
        assert written() == before, rule


def test_a_kill_during_a_write_leaves_no_output(tmp_path):
    script = """
import os, pathlib, signal
from recaudit.core.files import atomic
with atomic(pathlib.Path("table.csv")) as scratch:
    scratch.write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert not (tmp_path / "table.csv").exists()


def test_bad_data_stops_the_run_before_training(project):
    with (project.folder / "people.csv").open("a") as people:
        people.write("u0,M,70\n")  # u0 is a woman of 18
    project.configure(seeds=[3])
    terminal = project.run("--cores", "1", succeeds=False)
    assert "people.csv" in terminal.partition("\nFailed: ")[2]
    assert "rule train" not in terminal


def test_a_bad_config_starts_no_job(empty):
    (empty.folder / "other.yaml").write_text("modles: [Pop]\n")
    terminal = empty.run("--configfile", "other.yaml", "--directory", "out", succeeds=False)
    assert terminal.endswith("modles: unknown key; did you mean 'models'?\n")
    assert not (empty.folder / "out" / "logs").exists()


def test_cuda_where_there_is_none_starts_no_job(empty, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    terminal = empty.run("--config", "device=cuda", succeeds=False)
    assert "offers 0 CUDA devices" in terminal
    assert not (empty.folder / "logs").exists()
