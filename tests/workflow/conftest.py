"""One tiny study, run once, which the tests copy and then disturb."""

import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

ROOT = Path(__file__).parents[2]
CONFIG = {
    "datasets": ["shop"],
    "models": ["Pop", "LightGCN"],
    "seeds": [1, 2],
    "sources": {"shop": {"interactions": {"path": "events.csv"}, "users": {"path": "people.csv"}}},
    "training": {"epochs": 2},
    "audit": {"draws": 199},
}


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

    def run(self, *arguments, succeeds=True):
        """All that the terminal shows."""
        command = self.command("--cores", "8", *arguments)
        done = subprocess.run(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert (done.returncode == 0) == succeeds, done.stdout
        return done.stdout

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
    (folder / "events.csv").write_text("user_id,item_id\n" + "".join(events))
    (folder / "people.csv").write_text("user_id,gender,age\n" + "".join(people))


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The finished study, with its terminal output in `terminal.txt`. Read only."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    study = Project(shared / "finished study")
    with FileLock(shared / "finished.lock"):
        if not (study.folder / "terminal.txt").exists():
            study.folder.mkdir(exist_ok=True)
            write_shop(study.folder)
            study.configure()
            (study.folder / "terminal.txt").write_text(study.run())
    return study


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "study"))


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)
