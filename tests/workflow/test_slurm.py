"""The shipped profile on a real SLURM of two nodes."""

import asyncio
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import polars as pl
import pytest

from recaudit.workflow import slurm

CANCEL_FIRST_GPU_JOB = """
until job=$(squeue -h -p gpu -t running -o %i); [ -n "$job" ]; do sleep 0.5; done
scancel "$job"
"""
# Each job waits for the other, which can only end if both hold a card at once.
MEETING = """
import os, time
from pathlib import Path

from recaudit.models.pop import Pop


class Meeting(Pop):
    def __init__(self, train, settings):
        super().__init__(train, settings)
        Path(f"card-{os.environ['CUDA_VISIBLE_DEVICES']}").touch()
        while len(list(Path().glob("card-*"))) < 2:
            time.sleep(0.1)


class Greedy(Pop):
    @classmethod
    def memory_needed(cls, train, settings):
        return 5 * 10**9
"""


def profile(project):
    return f"--profile={project.checkout / 'profiles' / 'slurm'}"


def on_cluster(project, accounting, *arguments, before=":", status=0):
    """Run Snakemake beside the cluster, as root. Returns its output and SLURM's job records."""
    often = "--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"
    script = f"({before}) &>/dev/null & " + shlex.join(
        project.command(*arguments, profile(project), *often)
    )
    with tempfile.TemporaryDirectory() as state:  # short enough for a socket's path
        cluster = ["unshare", "--net", "--mount", Path(__file__).with_name("slurm_cluster.sh")]
        command = [
            *cluster,
            state,
            accounting,
            "timeout",
            "--kill-after=10",
            "200",
            "bash",
            "-c",
            script,
        ]
        done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        lines = Path(state, "jobs").read_text().splitlines()
    return done.stderr, [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]


def lists(model, seed=2):
    return f"results/runs/shop/{model}/seed-{seed}/recommendations.parquet"


def test_with_accounting_a_cancelled_job_is_retried_and_matches_a_local_run(project, finished):
    shutil.rmtree(project.folder / "results" / "runs")
    (project.folder / "results" / "data.csv").unlink()
    wanted = [lists("Pop"), lists("LightGCN")]

    terminal, jobs = on_cluster(
        project, "accounting", *wanted, "results/data.csv", before=CANCEL_FIRST_GPU_JOB
    )

    (closed_form,) = [job for job in jobs if job["Partition"] == "cpu"]
    cancelled, retried = [job for job in jobs if job["Partition"] == "gpu"]
    assert "Pop" in closed_form["Comment"]
    assert (closed_form["NodeList"], retried["NodeList"]) == ("plain", "cards")
    assert "gpu" not in closed_form.get("TresPerJob", "")
    assert (cancelled["JobState"], retried["JobState"]) == ("CANCELLED", "COMPLETED")
    assert re.fullmatch(r"gres[:/]gpu[:=]1", retried["TresPerJob"])
    first, second = (int(job["MinMemoryNode"].removesuffix("M")) for job in (cancelled, retried))
    assert second == pytest.approx(2 * first, abs=1)
    assert (cancelled["TimeLimit"], retried["TimeLimit"]) == ("00:20:00", "00:40:00")
    assert "logs/train/shop/LightGCN/seed-2.log" in terminal.partition("CANCELLED")[2]
    assert (project.folder / "results" / "data.csv").exists()  # on the submit host
    for path in wanted:
        assert pl.read_parquet(project.folder / path).equals(
            pl.read_parquet(finished.folder / path)
        )


def test_without_accounting_two_jobs_share_a_node_and_each_knows_its_memory(project):
    (project.folder / "mine.py").write_text(MEETING)
    variants = {name: {"model": f"mine:{name}"} for name in ("Meeting", "Greedy")}
    project.configure(models=list(variants), variants=variants, training={})
    wanted = lists("Meeting", 1), lists("Meeting"), lists("Greedy")

    terminal, _ = on_cluster(project, "none", *wanted, "--retries=0", status=1)

    assert sorted(path.name for path in project.folder.glob("card-*")) == ["card-0", "card-1"]
    assert [(project.folder / path).exists() for path in wanted] == [True, True, False]
    assert "would need 5.0 GB" in terminal
    assert "4.0 GB is available" in terminal


@pytest.mark.parametrize(
    ("looks", "state"),
    [
        (["CANCELLED by 1000"], "CANCELLED"),
        (["LAUNCH_FAILED"], "FAILED"),
        (["PREEMPTED", "PENDING"], "PENDING"),
        (["PREEMPTED", "PREEMPTED"], "FAILED"),
        (["RUNNING", None], "FAILED"),
        (["COMPLETED", None], "COMPLETED"),
    ],
)
def test_every_end_of_a_job_is_noticed(looks, state):
    answers = iter(looks)

    async def query(*_):
        return {"7": answer} if (answer := next(answers)) else {}, 0.1

    ask = slurm.mended(query, str)
    assert [asyncio.run(ask("squeue --name run", None)) for _ in looks][-1][0] == {"7": state}


def test_device_cpu_asks_for_no_gpu_and_follows_what_is_set_for_train(project):
    project.configure(device="cpu", seeds=[3])
    overrides = "--set-threads", "train=4", "--set-resources", "train:runtime=77", "train:gpu=1"
    jobs = re.findall(
        r"rule train_cpu:\n((?:    .*\n)+)", project.run("-n", profile(project), *overrides)
    )
    assert len(jobs) == 2
    for job in jobs:
        assert "threads: 4" in job
        assert "runtime=77" in job
        assert not re.search("gpu=1|slurm_partition=gpu", job)


def test_names_that_the_plugin_would_not_quote_are_refused_on_a_cluster_alone(project):
    project.folder = project.folder.rename(project.folder.with_name("study (1)"))
    assert "Nothing to be done" in project.run("--jobs", "2")
    assert "study (1)' cannot be passed safely" in project.run(
        "-n", profile(project), succeeds=False
    )
    project.folder = project.folder.rename(project.folder.with_name("study"))
    terminal = project.run("-n", profile(project), "--config", "groups=[$HOME]", succeeds=False)
    assert "'$HOME' cannot be passed safely" in terminal
