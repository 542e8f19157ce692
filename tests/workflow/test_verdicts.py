"""No verdict is left as current by a run that could not confirm it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from recaudit.workflow import verdicts
from recaudit.workflow.ending import last_words
from recaudit.workflow.ownership import Ownership
from recaudit.workflow.receipts import Receipt

COMMAND = [sys.executable, "-m", "recaudit.terminal.cli"]
WAITS = """
import time
from pathlib import Path

def wait(lists):
    Path("waiting").touch()
    time.sleep(60)
"""


def stated(project):
    return {Path(path).name for path in verdicts.FILES if (project.folder / path).exists()}


@pytest.mark.parametrize("change", [{"modles": []}, {"datasets": ["shop"]}])
def test_a_bad_config_or_a_missing_file_under_plain_snakemake(project, change):
    project.configure(**change)
    (project.folder / "people.csv").unlink()
    project.run(succeeds=False)
    assert not stated(project)


def test_an_option_that_snakemake_refuses(project, empty):
    assert "--corse" in empty.recaudit("--directory", "study", "--corse", "2", status=2)
    assert not stated(project)


def test_ctrl_c(project):
    (project.folder / "mine.py").write_text(WAITS)
    project.configure(metrics=["mine:wait"])
    with subprocess.Popen(
        COMMAND, cwd=project.folder, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        while not (project.folder / "waiting").exists():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.1)
        assert not stated(project)  # already, so a kill would leave none either
        os.killpg(run.pid, signal.SIGINT)
        said = run.stderr.read()
    assert run.returncode == 2
    assert said.splitlines()[-1].startswith("Interrupted.")
    assert len(said) < 200


def test_figures_that_crash_cost_neither_the_findings_nor_the_page(project, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "empty cache"))
    for path in ("results/report.html", *project.folder.glob("results/figures/shop/*/*.svg")):
        (project.folder / path).unlink()
    first = ["--cores", "1", "--prioritize", "results/figures/shop"]
    limited = ["bash", "-c", 'ulimit -v 8000000; "$@"', "-", *COMMAND, *first]
    done = subprocess.run(limited, cwd=project.folder, capture_output=True, text=True)
    findings, _, failure = done.stderr.partition("Failed: ")
    assert done.returncode == 2
    assert (project.folder / "results/summary.txt").read_text() in findings
    assert "report.html" in stated(project)
    assert "`ulimit -v` allows 8 GB" in failure
    assert "logs/draw_figures/shop.log" in failure
    assert "cancelled" not in failure


def test_a_page_that_is_no_target_goes_when_its_sources_are_made_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("results").mkdir()
    for source, output in ("run", "results/table"), ("results/table", verdicts.REPORT):
        Path(output).touch()
        Receipt("code", "", {source: ""}, {}).after([output]).write()
    verdicts.withdraw_outdated(Ownership(), {"figures"}, set())
    assert Path(verdicts.REPORT).exists()
    verdicts.withdraw_outdated(Ownership(), {"run"}, set())
    assert not Path(verdicts.REPORT).exists()


def test_findings_that_cannot_be_read_are_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert verdicts.check_status() == 2
    Path("results").mkdir()
    for content, status in ('{"status": 3}', 3), ('{"status": 7}', 2), ('{"stat', 2):
        Path(verdicts.FINDINGS).write_text(content)
        assert verdicts.check_status() == status


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("error: a.csv, line 2:\n  too long\nexit status 1\n", "a.csv, line 2:\n  too long"),
        ("Traceback:\n  File x\nKeyError: 3\nexit status 1\n", "KeyError: 3"),
        ("epoch 1exit status 137\n", "the job was killed"),
        (
            "# Fatal: no room\nexit status 133",
            "the job ended on the signal SIGTRAP, and said: Fatal",
        ),
        ("epoch 1\n", "the job stopped with no message"),
    ],
)
def test_a_failed_jobs_cause_is_what_its_log_shows(tmp_path, log, cause):
    (tmp_path / "log").write_text(f"Log of recaudit's step train\n{log}")
    assert last_words(tmp_path / "log").startswith(cause)
