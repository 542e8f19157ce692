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
from untidy import STUDY, write_untidy

from recaudit.workflow import slurm

CANCEL_FIRST_GPU_JOB = """
until job=$(squeue -h -p gpu -t running -o %i); [ -n "$job" ]; do sleep 0.5; done
scancel "$job"
"""
# For the whole of the first round of questions about the run's jobs.
FAILS_AT_FIRST = """#!/bin/bash
if [[ "$*" == *--name* ]]; then
  [ -e "$0.asked" ] || date +%s >"$0.asked"
  (($(date +%s) - $(<"$0.asked") > 4)) || exit 1
fi
exec {program} "$@"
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


def test_with_accounting_a_cancelled_job_is_retried_and_matches_a_local_run(
    project, finished, tmp_path, monkeypatch
):
    shutil.rmtree(project.folder / "results" / "runs")
    (project.folder / "results" / "data.csv").unlink()
    wanted = [lists("Pop"), lists("LightGCN")]
    for name in ("sacct", "squeue"):
        (tmp_path / name).write_text(FAILS_AT_FIRST.format(program=shutil.which(name)))
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    terminal, jobs = on_cluster(
        project, "accounting", *wanted, "results/data.csv", before=CANCEL_FIRST_GPU_JOB
    )

    assert (tmp_path / "squeue.asked").exists()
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
    stored = project.folder / "results/runs/shop/Pop"
    earlier = shutil.copytree(stored, stored.with_name("Greedy")) / "seed-2/run.json"

    terminal, _ = on_cluster(project, "none", *wanted, "--retries=0", status=1)

    assert sorted(path.name for path in project.folder.glob("card-*")) == ["card-0", "card-1"]
    assert all((project.folder / path).exists() for path in wanted)
    assert earlier.read_bytes() == (stored / "seed-2/run.json").read_bytes()  # outlives the failure
    assert "would need 5.0 GB" in terminal
    assert "4.0 GB is available" in terminal


def test_shards_spread_over_the_nodes_and_hold_what_one_job_prepares(empty, monkeypatch):
    write_untidy(empty.folder)
    empty.configure(**STUDY)
    monkeypatch.setenv("RECAUDIT_ITEMS_IN_A_SHARD", "15000")
    names = [
        f"data/prepared/shop{one}/interactions.parquet" for one in ("/shard-1", "/shard-2", "")
    ]
    whole_nodes = "--set-threads=prepare=4", "--set-resources=prepare:slurm_partition='cpu,gpu'"

    _, jobs = on_cluster(empty, "none", *names, *whole_nodes)

    assert {job["NodeList"] for job in jobs if "shard" in job["Comment"]} == {"plain", "cards"}
    *shards, whole = (pl.read_parquet(empty.folder / name) for name in names)
    assert pl.concat(shards).equals(whole)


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


def states_after(*rounds, minutes_apart=1):
    """Each round is what `sacct` and `squeue` say of job 7: a state, "" for nothing, or None."""
    now = 0

    async def query(command, _):
        answer = rounds[now][command.startswith("squeue")]
        return (None, None) if answer is None else ({"7": answer} if answer else {}, 0.1)

    ask = slurm.mended(query, "squeue {}".format, {"7"}, lambda: 60 * minutes_apart * now)
    found = []
    for now in range(len(rounds)):  # noqa: B007
        found.append(asyncio.run(ask("sacct --name run", None))[0].get("7"))
    return found


@pytest.mark.parametrize("minutes_apart", [1, 60])
@pytest.mark.parametrize("squeue", [None, ""])
def test_an_outage_changes_nothing(squeue, minutes_apart):
    rounds = [("RUNNING", ""), *[(None, squeue)] * 3, ("COMPLETED", "")]
    found = states_after(*rounds, minutes_apart=minutes_apart)
    assert found == ["RUNNING", None, None, None, "COMPLETED"]


def test_a_job_that_is_in_no_answer_fails_in_the_end_and_a_held_one_waits():
    assert states_after(*[(None, "")] * 3, minutes_apart=20) == [None, None, "FAILED"]
    assert states_after(*[("", "")] * 3, minutes_apart=20) == [None, None, "FAILED"]
    assert states_after(*[("", "PENDING")] * 3, minutes_apart=20) == ["PENDING"] * 3


def test_an_outage_that_never_ends_stops_the_run():
    with pytest.raises(TimeoutError, match="scancel --name run"):
        states_after(*[(None, None)] * 14, minutes_apart=60)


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
