"""recaudit never replaces or removes a file that it did not write."""

import shutil
import subprocess
from dataclasses import replace
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from projects import CONFIG, write_shop

from recaudit.errors import InputError
from recaudit.workflow import replaced
from recaudit.workflow.jobs import PlannedJob
from recaudit.workflow.ownership import Ownership, check_inputs
from recaudit.workflow.receipts import Receipt

NO_PAST = SimpleNamespace(recorded_job_for=lambda _: False, recorded_as_written=lambda _: False)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def job(*outputs, lasting=()):
    return PlannedJob("rule", {}, [], list(outputs), list(lasting), ["logs/a.log"], "logs/a.tsv")


def finish(*outputs, lasting=()):
    Receipt("code", "arguments", {}, {}, list(lasting)).after(outputs).write()


def visible():
    return {str(path): path.read_text() for path in Path().rglob("[!.]*.*") if path.is_file()}


def aside(path, day=""):
    return f"results/replaced/{date.today()}{day}/{path}"


def test_own_files_in_the_way_are_named_and_no_job_starts(empty):
    write_shop(empty.folder)
    empty.configure(models=["Pop"], training={})
    in_the_way = [
        "results/summary.txt",
        "results/report.html",
        "results/runs/shop/Pop/seed-1/checkpoint.pt",
        "data/prepared/shop/interactions.parquet",
        "logs/prepare/shop.log",
        "logs/prepare/shop.tsv",
    ]
    for name in [*in_the_way, "results/notes.txt"]:
        put(empty.folder / name)

    def tree():
        paths = (p for top in ("data", "results", "logs") for p in (empty.folder / top).rglob("*"))
        return {path: path.is_file() and path.read_bytes() for path in paths}

    before = tree()
    _, *named, way_out = empty.recaudit(status=2).splitlines()
    assert {name.strip() for name in named} == {str(empty.folder / name) for name in in_the_way}
    assert "--directory" in way_out
    assert "did not write" in empty.run("--delete-all-output", succeeds=False)
    assert tree() == before

    users = (empty.folder / "people.csv").rename(empty.folder / "results/groups.csv")
    source = CONFIG["sources"]["shop"] | {"users": {"path": str(users)}}
    empty.configure(models=["Pop"], training={}, sources={"shop": source})
    assert "sources.shop.users.path: recaudit would replace" in empty.run(succeeds=False)
    assert users.exists()


def test_a_file_added_to_an_output_folder_is_the_users(here):
    put("results/figures/shop/a.svg", "ours")
    finish("results/figures/shop")
    put("results/figures/shop/.DS_Store")
    Ownership().check([job("results/figures/shop")], NO_PAST)
    put("results/figures/shop/.notes")
    with pytest.raises(InputError, match=r"shop/\.notes\n"):
        Ownership().check([job("results/figures/shop")], NO_PAST)


def test_what_was_edited_or_left_by_a_killed_job_is_moved_aside(here):
    jobs = [job("results/a.csv", "results/b.csv"), job("results/killed")]
    put("results/b.csv", "ours")
    for text in ("edited", "edited again"):
        put("results/a.csv", "ours")
        finish("results/a.csv", "results/b.csv")
        put("results/a.csv", text)
        Receipt.claim(["results/killed"]).write()
        put("results/killed/half.svg", "ours")
        Ownership().check(jobs, NO_PAST)
        Ownership().make_way_for(jobs)
    assert visible() == {
        "results/b.csv": "ours",
        aside("results/a.csv"): "edited",
        aside("results/killed/half.svg"): "ours",
        aside("results/a.csv", "-2"): "edited again",
        aside("results/killed/half.svg", "-2"): "ours",
    }


def test_an_output_that_goes_to_another_rule_is_still_known(here):
    for name in "ab":
        put(f"results/{name}.csv", "ours")
    finish("results/a.csv", "results/b.csv")
    finish("results/a.csv")
    Ownership().sweep(lambda path: True, [])
    Ownership().check([job("results/b.csv")], NO_PAST)
    Ownership().sweep(lambda path: path == "results/a.csv", [])
    assert visible() == {"results/a.csv": "ours"}


def test_the_sweep_spares_edits_inputs_copies_and_lasting_outputs(here):
    swept = ["results/old.csv", "results/datasets/shop/old.csv", "results/figures/shop/a/b.svg"]
    spared = ["results/edited.csv", "results/input.csv", "results/periods/shop/1.parquet"]
    for path in [*swept, *spared, "results/history/1.json"]:
        put(path, "ours")
    finish("results/old.csv", "results/edited.csv", "results/input.csv")
    finish(
        "results/datasets/shop/old.csv", "results/periods/shop", lasting=["results/periods/shop"]
    )
    finish("results/figures/shop")
    shutil.copytree("results", "copy")
    Path("copy").rename("results/copy")
    put("results/edited.csv")
    put("results/figures/shop/mine.png")
    before = visible()
    Ownership().sweep(lambda path: False, [Path("results/input.csv").resolve()])
    assert visible() == {path: text for path, text in before.items() if path not in swept}
    assert Path("results/copy/.old.csv.receipt").exists()


@pytest.mark.parametrize("path", ["data", "elsewhere/figures/shop/users.csv"])
def test_an_input_may_not_hold_outputs_or_lie_among_them(here, path):
    put("data/part.csv")
    put("elsewhere/figures/shop/users.csv")
    Path("results").symlink_to("elsewhere")
    with pytest.raises(InputError, match=r"^users\.path: "):
        check_inputs(
            {"users.path": Path(path)}, {"users.path": [Path(path)]}, "results/figures/shop".__eq__
        )


def test_a_copy_is_kept_only_of_files_that_were_replaced(here):
    put("run/a.txt", "old")
    put("run/b.txt", "old")
    with replaced.copied_if_changed(["run/a.txt", "run/b.txt"]):
        pass
    assert not replaced.listing()
    with replaced.copied_if_changed(["run/a.txt", "run/b.txt"]):
        put("run/a.txt", "new")
    assert [visible()[aside(f"run/{name}.txt")] for name in "ab"] == ["old", "old"]


PERIODS_RULE = """
rule store:
    output:
        total="results/total.txt",
        periods=update(directory("results/periods")),
    log:
        "logs/store.log",
    params:
        **step("store", lambda w: {"week": Path("week").read_text()}),
    shell:
        RUN
"""
PERIODS_STEP = """
import os
from pathlib import Path


def run(*, week: str, total: Path, periods: Path) -> None:
    periods.mkdir(exist_ok=True)
    (periods / week).write_text(week)
    if week == "killed":
        os.killpg(0, 9)
    assert week != "failed"
    total.write_text(" ".join(sorted(path.name for path in periods.glob("[!.]*"))))
"""


def test_a_folder_that_is_updated_in_place_outlives_kills_and_failures(empty, tmp_path):
    study = replace(empty, folder=tmp_path / "study")
    put(study.folder / "results/periods/restored")  # from a cache, with no receipt
    package = study.move_checkout()
    put(package / "workflow/steps/store.py", PERIODS_STEP)
    with (study.checkout / "Snakefile").open("a") as snakefile:
        snakefile.write(PERIODS_RULE)
    for week, status in ("killed", -9), ("failed", 1), ("sound", 0):
        put(study.folder / "week", week)
        command = study.command("store", "--cores=1", "--nolock")
        done = subprocess.run(command, cwd=study.folder, start_new_session=True)
        assert done.returncode == status
    assert (study.folder / "results/total.txt").read_text() == "failed killed restored sound"
