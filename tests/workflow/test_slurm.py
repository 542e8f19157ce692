"""The shipped profile on a real one-node SLURM."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import polars as pl
import pytest

NAMESPACES = ["unshare", "--net", "--mount"]
CANCEL_FIRST_GPU_JOB = """
until job=$(squeue -h -p gpu -t running -o %i); [ -n "$job" ]; do sleep 0.5; done
scancel "$job"
"""


@pytest.fixture
def on_cluster():
    """Run a shell script beside the cluster. Returns the process and SLURM's job records."""
    if missing := [name for name in ("slurmctld", "munged", "ip") if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}, from Debian's slurm-wlm, munge and iproute2")
    if os.geteuid() or subprocess.run([*NAMESPACES, "true"]).returncode:
        pytest.skip("a private cluster needs root and the right to make namespaces")

    def run(script, folder):
        with tempfile.TemporaryDirectory() as state:  # short enough for a socket's path
            cluster = [*NAMESPACES, Path(__file__).with_name("one_node_slurm.sh"), state]
            command = [*cluster, "timeout", "--kill-after=10", "300", "bash", "-c", script]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode == 77:
                pytest.skip(f"the cluster did not start: {done.stderr[-300:]}")
            assert done.returncode == 0, done.stderr
            lines = Path(state, "jobs").read_text().splitlines()
        return done.stderr, [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]

    return run


def test_jobs_reach_their_partitions_survive_a_cancel_and_match_a_local_run(
    on_cluster, project, finished
):
    shutil.rmtree(project.folder / "results" / "runs")
    (project.folder / "results" / "data.csv").unlink()
    lists = [f"results/runs/shop/{m}/seed-2/recommendations.parquet" for m in ("Pop", "LightGCN")]
    snakemake = project.command(
        *lists,
        "results/data.csv",
        f"--profile={project.checkout / 'profiles' / 'slurm'}",
        "--slurm-status-command=squeue",
        "--slurm-init-seconds-before-status-checks=1",
        "--seconds-between-status-checks=1",
    )

    terminal, jobs = on_cluster(
        f"({CANCEL_FIRST_GPU_JOB}) &>/dev/null & {shlex.join(snakemake)}", project.folder
    )

    (closed_form,) = [job for job in jobs if job["Partition"] == "cpu"]
    cancelled, retried = [job for job in jobs if job["Partition"] == "gpu"]
    assert "Pop" in closed_form["Comment"]
    assert "gpu" not in closed_form.get("TresPerJob", "")
    assert (cancelled["JobState"], retried["JobState"]) == ("CANCELLED", "COMPLETED")
    assert cancelled["TresPerJob"] == retried["TresPerJob"]
    assert re.fullmatch(r"gres[:/]gpu[:=]1", retried["TresPerJob"])
    first, second = (int(job["MinMemoryNode"].removesuffix("M")) for job in (cancelled, retried))
    assert second == pytest.approx(2 * first, abs=1)
    assert (cancelled["TimeLimit"], retried["TimeLimit"]) == ("00:20:00", "00:40:00")
    assert "logs/train/shop/LightGCN/seed-2.log" in terminal.partition("CANCELLED")[2]
    assert (project.folder / "results" / "data.csv").exists()  # on the submit host
    for path in lists:
        assert pl.read_parquet(project.folder / path).equals(
            pl.read_parquet(finished.folder / path)
        )


def test_device_cpu_asks_for_no_gpu(project):
    project.configure(device="cpu", seeds=[3])
    terminal = project.run("-n", f"--profile={project.checkout / 'profiles' / 'slurm'}")
    assert terminal.count("rule train_cpu:") == 2
    assert not re.search("gpu=1|slurm_partition=gpu", terminal)


def test_names_that_the_plugin_would_not_quote_are_refused(empty):
    empty.configure(models=["$HOME"], variants={"$HOME": {"model": "Pop"}})
    profile = f"--profile={empty.checkout / 'profiles' / 'slurm'}"
    assert "'$HOME' cannot be passed safely" in empty.run("-n", profile, succeeds=False)
    empty.configure()
    terminal = empty.run("-n", profile, "--config", "groups=[$HOME]", succeeds=False)
    assert "'$HOME' cannot be passed safely" in terminal
