"""A tiny study in a folder of its own, which tests run as a user would."""

import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import yaml
from filelock import FileLock

ROOT = Path(__file__).parents[1]
CONFIG = {
    "datasets": ["shop"],
    "models": ["Pop", "LightGCN"],
    "seeds": [1, 2],
    "sources": {"shop": {"interactions": {"path": "events.csv"}, "users": {"path": "people.csv"}}},
    "training": {"epochs": 2},
    "audit": {"draws": 199, "research": True},
}
EVERYTHING = {
    "models": ["Pop", "EASE", "tuned", "fair", "calibrated", "own-best"],
    "seeds": [1],
    "sources": {
        "shop": CONFIG["sources"]["shop"] | {"items": {"path": "items.csv"}, "live": "none"}
    },
    "variants": {
        "tuned": {"model": "ItemKNN", "search": True, "tuning": {"trials": 12}},
        "fair": {
            "model": "LightGCN",
            "mitigation": {"method": "edge_drop", "group": "Age", "strength": [0, 1]},
        },
        "calibrated": {"rerank": {"of": "EASE", "method": "calibrate", "strength": [0.3, 1]}},
        "own-best": {"rerank": {"of": ["EASE", "tuned"], "method": "best_per_group"}},
    },
    "release": {"baseline": "EASE", "candidate": "calibrated", "tolerance": 0.5},
    "representation": {"model": "EASE", "group": "gender"},
}


def copy_of(example, folder):
    made = shutil.ignore_patterns("data", "results", "logs", ".snakemake")
    return shutil.copytree(ROOT / "examples" / example, folder, ignore=made)


def shown_in(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


@dataclass
class Project:
    """A working folder and the checkout whose workflow runs in it."""

    folder: Path
    checkout: Path = ROOT

    def configure(self, **changes):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(CONFIG | changes))

    def command(self, *arguments):
        snakefile = self.checkout / "Snakefile"
        return [sys.executable, "-m", "snakemake", "--snakefile", str(snakefile), *arguments]

    def run(self, *arguments, succeeds=True, cores=("--cores", "8")):
        """All that the terminal shows."""
        command = self.command(*cores, *arguments)
        done = subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

    def recaudit(self, *arguments, status=0):
        command = [sys.executable, "-m", "recaudit.terminal.cli", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def shell(self, script, **variables):
        """As a CI job runs its steps, with `recaudit` on the path."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path} | variables
        return subprocess.run(
            ["sh", "-ec", script], cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def table(self, name):
        return pl.read_parquet(self.folder / "results" / f"{name}.parquet")

    def stamps(self, pattern="results/runs/**/run.json"):
        """A record holds its run's duration and lies in a new file whenever that is made again."""
        return {path: (path.stat().st_ino, path.read_bytes()) for path in self.folder.glob(pattern)}

    def plan(self, *arguments):
        """For each rule with a stale job, the jobs' wildcards, as `dataset/model/seed`."""
        jobs = {}
        blocks = re.findall(
            r"^(?:local)?rule (\w+):\n((?:    .*\n)+)", self.run("-n", *arguments), re.M
        )
        for rule, block in blocks:
            wildcards = "".join(re.findall(r"wildcards: (.*)", block))
            jobs.setdefault(rule, set()).add("/".join(re.findall(r"=([^,]+)", wildcards)))
        return jobs

    def move_checkout(self):
        """Use a copy of the checkout from now on, and return its package for editing."""
        self.checkout = self.folder.parent / "moved checkout"
        for name in ("src", "rules", "profiles", "envs"):
            shutil.copytree(ROOT / name, self.checkout / name)
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(ROOT / name, self.checkout)
        return self.checkout / "src" / "recaudit"


def write_shop(folder):
    rng = random.Random(0)
    events = [f"u{u},i{i}\n" for u in range(60) for i in rng.sample(range(u % 2 * 15, 55), 20)]
    people = [f"u{u},{'FM'[u % 2]},{18 + u % 3 * 15}\n" for u in range(60)]
    items = [f"i{i},g{i % 4}|g{i % 3},p{i % 5}\n" for i in range(55)]
    (folder / "items.csv").write_text("item_id,categories,provider\n" + "".join(items))
    (folder / "events.csv").write_text("user_id,item_id\n" + "".join(events))
    (folder / "people.csv").write_text("user_id,gender,age\n" + "".join(people))


def run_once(name, tmp_path_factory, **changes):
    """A finished study that all workers share, with its terminal output in `terminal.txt`."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    study = Project(shared / f"{name} study")
    with FileLock(shared / f"{name}.lock"):
        if not (study.folder / "terminal.txt").exists():
            study.folder.mkdir(exist_ok=True)
            write_shop(study.folder)
            study.configure(**changes)
            (study.folder / "terminal.txt").write_text(study.run())
    return study
