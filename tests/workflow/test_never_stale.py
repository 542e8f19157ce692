"""Whatever happened before, a run that succeeds has the results of a fresh folder."""

import os
import random
import shutil
import signal
import subprocess
from contextlib import suppress

import polars as pl
import pytest
from projects import CONFIG, Project, write_shop

LISTED = {
    "models": ["mine"],
    "seeds": [1],
    "training": {},
    "sources": {
        "shop": {
            "interactions": {"path": "events", "part": "part"},
            "users": {"path": "people.csv"},
        }
    },
    "variants": {"mine": {"recommendations": {"path": "lists.csv"}}},
    "metrics": ["helpers.own:length"],
}


def replace_keeping_time(path, write):
    before = path.stat()
    write(scratch := path.with_name(".new"))
    os.utime(scratch, ns=(before.st_atime_ns, before.st_mtime_ns - 10**9))
    scratch.replace(path)


class Shop(Project):
    """Each method makes one change, which `rng` varies."""

    def begin(self, rng):
        self.rng, self.config = rng, dict(LISTED)
        write_shop(self.folder)
        rows = pl.read_csv(self.folder / "events.csv")
        rows = rows.with_columns(
            part=pl.Series(["train"] * 3 + ["test"]).gather(pl.int_range(1200, eager=True) % 4)
        )
        for number, part in enumerate(rows.iter_slices(600)):
            part.write_parquet(self.folder / f"events/part-{number}.parquet", mkdir=True)
        rows.with_columns(pl.col("item_id").shuffle(0)).with_row_index("rank").write_csv(
            self.folder / "lists.csv"
        )
        (self.folder / "helpers").mkdir()
        (self.folder / "helpers/own.py").write_text(
            "import polars as pl\nfrom helpers.scale import SCALE\n\n"
            "def length(lists):\n    return lists.group_by('user_id').agg(SCALE * pl.len())\n"
        )
        self.edit_helper()

    def edit_helper(self):
        (self.folder / "helpers/scale.py").write_text(f"SCALE = {self.rng.randrange(10**6)}\n")

    def edit_audit(self):
        self.config["audit"] = {"draws": 199, "min_users": self.rng.randrange(5, 40)}

    def edit_groups(self):
        self.config["groups"] = self.rng.choice([["gender"], ["age"], ["age", "activity"]])

    def edit_family(self):
        family = self.rng.choice(["CF", "MF", "GNN"])
        self.config["variants"] = {"mine": LISTED["variants"]["mine"] | {"family": family}}

    def swap_users(self):
        people = pl.read_csv(self.folder / "people.csv").with_columns(
            pl.col("gender").shuffle(self.rng.randrange(99))
        )
        replace_keeping_time(self.folder / "people.csv", people.write_csv)

    def swap_part(self):
        path = self.folder / "events/part-1.parquet"
        rows = pl.read_parquet(path).with_columns(pl.col("part").shuffle(self.rng.randrange(99)))
        replace_keeping_time(path, rows.write_parquet)

    def damage(self):
        outputs = sorted(
            path
            for top in ("data", "results")
            for path in (self.folder / top).rglob("[!.]*.parquet")
        )
        replace_keeping_time(self.rng.choice(outputs), lambda path: path.write_bytes(b"PAR1"))

    def fail(self):
        self.configure(**self.config | {"groups": ["regoin"]})
        self.run("tables", succeeds=False)
        self.run("tables", succeeds=False)

    def kill(self):
        """In the middle of some job, with all its processes."""
        self.configure(**self.config)
        command, jobs = self.command("--cores", "2", "tables"), self.rng.randrange(1, 5)
        with subprocess.Popen(
            command,
            cwd=self.folder,
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        ) as run:
            for line in run.stderr:
                if not (jobs := jobs - line.startswith(b"localrule")):
                    break
            with suppress(subprocess.TimeoutExpired):
                run.wait(self.rng.uniform(0, 0.5))
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
        shutil.rmtree(self.folder / ".snakemake/locks", ignore_errors=True)  # as `--unlock` does

    def results(self):
        self.configure(**self.config)
        self.run("tables")
        return {
            path.name: path.read_bytes()
            for path in (self.folder / "results").glob("[!.]*.[ct][sx][vt]")
        }


@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_failures_and_kills(tmp_path, seed):
    (tmp_path / "worn").mkdir()
    shop, rng = Shop(tmp_path / "worn"), random.Random(seed)
    shop.begin(rng)
    first = shop.results()
    edits = [
        shop.edit_helper,
        shop.edit_audit,
        shop.edit_groups,
        shop.edit_family,
        shop.swap_users,
        shop.swap_part,
    ]
    troubles = rng.sample(
        [shop.fail, shop.kill, shop.kill, shop.damage, shop.results, shop.damage], 6
    )
    for edit, trouble in zip(rng.sample(edits, 6), troubles, strict=True):
        edit()
        trouble()
    worn = shop.results()
    made = shutil.ignore_patterns("data", "results", "logs", ".snakemake", "__pycache__")
    shop.folder = shutil.copytree(shop.folder, tmp_path / "fresh", ignore=made)
    assert first != worn == shop.results()


def test_each_edit_alone_is_seen(tmp_path):
    shop = Shop(tmp_path)
    shop.begin(random.Random(0))
    shop.results()
    for edit, rule in {
        shop.edit_helper: "score_users",
        shop.swap_users: "assign_groups",
        shop.swap_part: "prepare",
    }.items():
        assert rule not in shop.plan("tables")
        edit()
        assert rule in shop.plan("tables")


def test_a_failed_audit_does_not_pass_for_done(project):
    """Snakemake would take the old tables for the new setting's."""
    project.configure(audit={"min_users": 50})
    audit = project.move_checkout() / "workflow/steps/__main__.py"
    sound = audit.read_text()
    audit.write_text(sound.replace("    gc.disable()", "    os.kill(os.getpid(), 9)"))
    project.run("tables", succeeds=False)
    audit.write_text(sound)
    project.run("tables")
    assert set(project.table("groups")["verdict"]) <= {"too few", "not compared"}


def test_an_absent_input_is_refused_and_a_damaged_output_is_named(project):
    (project.folder / "results/groups.parquet").write_bytes(b"PAR1")
    assert "results/groups.parquet is damaged" in project.run("tables")
    assert project.table("groups").height
    (project.folder / "people.csv").unlink()
    assert "people.csv" in project.run(succeeds=False)


def test_summaries_of_what_was_removed_go_but_runs_and_own_files_stay(everything, tmp_path):
    project = Project(shutil.copytree(everything.folder, tmp_path / "study"))
    results, runs = project.folder / "results", project.stamps()
    (results / "notes.csv").write_text("mine")
    project.configure(
        models=["EASE"], seeds=[1], groups=["gender"], training={}, sources=CONFIG["sources"]
    )
    project.run()
    names = {path.name for path in results.rglob("*") if "runs" not in path.parts}
    assert not [
        name
        for name in names
        if any(word in name for word in ("-age", "mitigation", "trials", "release", "changes"))
    ]
    assert {"notes.csv", "shop-gaps-gender.svg"} <= names
    assert project.stamps() == runs

    project.configure(
        datasets=["other"],
        models=["Pop"],
        seeds=[1],
        training={},
        sources={"other": CONFIG["sources"]["shop"]},
    )
    project.run("tables")
    assert [path.parent.name for path in results.glob("*/shop")] == ["runs"]
