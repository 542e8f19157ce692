"""What a user sees of a run, and the other ways to start one."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile

import polars as pl
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from snakemake.utils import available_cpu_count


def test_the_run_fits_the_machine_and_ends_with_the_results(finished):
    terminal = (finished.folder / "terminal.txt").read_text()
    assert f"Provided cores: {min(8, available_cpu_count())}\n" in terminal
    progress = (finished.folder / "logs/train/shop/LightGCN/seed-1.log").read_text()
    assert progress.splitlines()[-1] in terminal
    ending = terminal.rpartition("(100%) done")[2]
    assert "LightGCN" in ending
    assert f"Results: {finished.folder / 'results'}" in ending

    groups = pl.read_parquet(finished.folder / "results/groups.parquet")
    assert set(groups["grouping"]) == {"gender", "age", "age x gender"}
    assert set(groups.filter(grouping="gender")["users"]) == {30}


def test_seeds_run_together_keep_their_own_files(finished):
    runs = finished.folder / "results/runs/shop/LightGCN"
    first, second = (pl.read_parquet(runs / f"seed-{n}/recommendations.parquet") for n in (1, 2))
    assert not first.equals(second)
    for seed in (1, 2):
        names = {path.name for path in (runs / f"seed-{seed}").glob("[!.]*")}
        assert names == {
            "recommendations.parquet",
            "validation.parquet",
            "training.parquet",
            "user_metrics.parquet",
            "item_scores.parquet",
            "shown.arrow",
            "run.json",
        }


def test_every_job_has_a_log_a_benchmark_and_resources(empty):
    jobs = re.findall(r"rule (\w+):\n((?:    .*\n)+)", empty.run("-n"))
    assert sum(rule.startswith("train") for rule, _ in jobs) == 30
    for rule, block in jobs:
        if rule != "all":
            assert all(part in block for part in ("log: ", "benchmark: ", "mem_mb=", "runtime="))


def test_snakemakes_report_holds_the_figures_and_the_page(project):
    project.run("--report", "dag.html", cores=())
    page = (project.folder / "dag.html").read_text()
    assert "Figures of accuracy" in page
    assert "report.html" in page
    assert '"rule": "train: LightGCN"' in page  # in the chart of run times
    for pane in re.findall(r'"params": "(.*?)"}', page) or [""]:
        assert re.fullmatch(r"step=\w+, code=\w+, settings=\w+", pane)
    assert not re.search(r"<(script|link)[^>]+(src|href)=[\"']https?:", page)


def test_the_documented_rule_graph_is_the_real_one(empty):
    graph = empty.run("--rulegraph", "mermaid-js", cores=())
    names = dict(re.findall(r"(id\d+)\[(\w+)\]", graph))
    real = {(names[a], names[b]) for a, b in re.findall(r"(id\d+) --> (id\d+)", graph)}
    page = (empty.checkout / "docs" / "workflow.md").read_text()
    drawn = {
        (source, target)
        for sources, targets in re.findall(r"^  ([\w &]+) --> ([\w &]+)$", page, re.M)
        for source in sources.split(" & ")
        for target in targets.split(" & ")
    }
    assert drawn == {edge for edge in real if edge[1] != "all"}


def test_the_workflow_is_a_module(empty):
    module = f"""
module recaudit:
    snakefile: {str(empty.checkout / "Snakefile")!r}
    config: {{"models": ["Pop"], "seeds": [5]}}

use rule * from recaudit as recaudit_*
"""
    (empty.folder / "Snakefile").write_text(module)
    (empty.folder / "config.yaml").write_text("belongs_to: the importing workflow\n")
    empty.checkout = empty.folder
    plan = empty.plan("recaudit_all")
    assert plan["recaudit_train_cpu"] == {"ml-100k/Pop/5"}
    assert "recaudit_write_report" in plan


def test_the_wheel_runs_without_the_checkout(project, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=project.checkout, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (project.folder / "results" / "report.html").unlink()

    done = subprocess.run(
        [
            sys.executable,
            "-c",
            "from recaudit.terminal.cli import main; main()",
            "--printshellcmds",
        ],
        cwd=project.folder,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert f"{tmp_path}/site/recaudit/workflow/steps/__main__.py" in done.stderr
    assert "2 of 2 steps" in done.stderr
    assert (project.folder / "results" / "report.html").exists()


def test_the_lock_the_package_and_the_conda_environment_agree(empty):
    envs = empty.checkout / "envs"
    lines = re.findall(
        r"^(\S+)==([\d.]+(?:post\d+)?)$", (envs / "requirements.txt").read_text(), re.M
    )
    lock = {canonicalize_name(name): version for name, version in lines}
    package = tomllib.loads((empty.checkout / "pyproject.toml").read_text())["project"]
    conda = yaml.safe_load((envs / "recaudit.yaml").read_text())["dependencies"][-1]["pip"]
    conda += re.findall(r"\S+==\S+", (envs / "recaudit.post-deploy.sh").read_text())

    for wanted in map(Requirement, package["dependencies"] + conda):
        if not wanted.marker or wanted.marker.evaluate({"python_version": "3.11"}):
            assert lock[canonicalize_name(wanted.name)] in wanted.specifier, wanted
    for_jobs = {Requirement(line).name for line in package["dependencies"]}
    for_jobs -= {"snakemake", "snakemake-executor-plugin-slurm"}
    assert for_jobs <= {Requirement(line).name for line in conda}


def test_every_column_is_documented(everything):
    page = (everything.checkout / "docs" / "outputs.md").read_text("utf-8")
    sections = dict(re.findall(r"### ([\w ]+)\n(.*?)(?=\n##|\Z)", page, re.S))
    sections["findings"] += sections["groups"]
    for path in (everything.folder / "results").glob("*.parquet"):
        described = re.findall(r"`(\w+)`", sections[path.stem] + sections["Shared columns"])
        bare = {re.sub("_(low|high)$", "", name) for name in pl.read_parquet_schema(path)}
        assert bare <= set(described), path.stem
        assert path.with_suffix(".csv").exists()
