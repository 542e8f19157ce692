"""One invocation of Snakemake: its plan, its checks before the first job, and its last words."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from recaudit.config.merging import merged_config
from recaudit.config.problems import validated
from recaudit.config.study import Study
from recaudit.core.fingerprint import STATE
from recaudit.errors import InputError
from recaudit.plan.compiler import Plan, compile_plan
from recaudit.plan.sources import check_files
from recaudit.workflow import slurm, staleness
from recaudit.workflow.executors import Site, check_cluster_safe, share_overrides

SUMMARY, REPORT, RELEASE = "results/summary.txt", "results/report.html", "results/release.txt"
DEVICE_NOTE = "Neural models train on"


def open_plan(workflow: Any, config: dict[str, Any], root: Path) -> tuple[Plan, Site]:
    """Compile the config, which this fills with the defaults."""
    sys.path.append(str(Path.cwd()))  # users' own models
    files = [root / "config.yaml"]
    as_module = workflow.modifier.parent_modifier is not None
    if Path("config.yaml").is_file() and not workflow.overwrite_configfiles and not as_module:
        files.append(Path("config.yaml"))
    with _refusal():
        config.update(merged_config(files, config))
        plan = compile_plan(validated(Study, config), STATE / "settings")
    site = Site(workflow, plan.study.device)
    share_overrides(workflow)
    if workflow.is_main_process:
        _around_the_graph(plan, site, root)
    return plan, site


def _around_the_graph(plan: Plan, site: Site, root: Path) -> None:
    """Snakemake has no hook between choosing its executor and deciding which jobs to run."""
    workflow, build = site.workflow, site.workflow._build_dag

    def build_dag() -> None:
        dag, decide = workflow.dag, workflow.dag.update_needrun
        executes = workflow.executor_plugin is not None

        async def update_needrun(**options: Any) -> None:
            dag.update_needrun = decide
            if executes:
                staleness.mark_stale(dag)
            await decide(**options)

        with _refusal():
            if executes:
                check_files(plan)
                _settle_in(plan, site, root)
            dag.update_needrun = update_needrun
            build()
        made = {str(path) for job in dag.jobs for path in job.output}
        VOICE.summary, VOICE.report = (
            Path(path).resolve() if path in made else None for path in (SUMMARY, REPORT)
        )
        if executes and not workflow.dryrun:
            staleness.forget_forced(dag)
            staleness.sweep(workflow, Path("results"))

    workflow._build_dag = build_dag


def _settle_in(plan: Plan, site: Site, root: Path) -> None:
    workflow, study = site.workflow, plan.study
    if site.submits_jobs:
        places = [Path.cwd(), root, *workflow.overwrite_configfiles]
        values = re.split(r"[][{}=,]", " ".join(workflow.config_settings.config_args or ()))
        check_cluster_safe([*study.datasets, *plan.runs, *map(str, places), *values])
        slurm.mend_status_queries()
    elif plan.names(lambda run: run.training and run.training.entry.neural):
        site.fit_to_machine(len(site.cards) * study.jobs_per_gpu)
        where = f"GPU {', '.join(site.cards)}" if site.cards else "the CPU"
        logger.info(f"{DEVICE_NOTE} {where}.")
    else:
        site.fit_to_machine(0)


class _OnlyTrainingFailed:
    """Snakemake's keep-going flag, true only until a job other than training has failed."""

    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler

    def __bool__(self) -> bool:
        return all(job.rule.name.startswith("train") for job in tuple(self.scheduler.failed))


def start(workflow: Any) -> None:
    """A failed model should not stop the others, but bad data should stop hours of training."""
    if workflow.scheduler.keepgoing:
        workflow.scheduler.keepgoing = _OnlyTrainingFailed(workflow.scheduler)


def check_params(plan: Plan) -> dict[str, Any]:
    """The command of the target `check`, which fails if the release does."""

    def verdict(wildcards: Any, output: Any) -> str:
        if not plan.study.release:
            sys.exit("The target `check` needs `release: {baseline: NAME, candidate: NAME}`.")
        return f"head -n 1 {RELEASE} | grep -q passed"

    return {"verdict": verdict}


@dataclass
class Voice:
    """How a run ends. Plain Snakemake prints it from a hook, and `recaudit` once all else is
    quiet."""

    quiet: bool = False
    summary: Path | None = None  # if this run's targets make it current
    report: Path | None = None
    failures: list[Path] | None = None  # the failed jobs' logs

    def ending(self, succeeded: bool) -> str:
        if self.failures:
            return "\n".join(f"\nFailed: {last_words(log)}\n   log: {log}" for log in self.failures)
        if not self.summary:
            return "Done."
        where = f"Results: {self.summary.parent}" + f"\nReport:  {self.report}" * bool(self.report)
        shown = self.summary if succeeded else self.summary.with_name(Path(RELEASE).name)
        return f"\n{shown.read_text(encoding='utf-8').rstrip()}\n\n{where}"


VOICE = Voice()


def print_results() -> None:
    if not VOICE.quiet and VOICE.summary:
        print(VOICE.ending(succeeded=True))


def print_failures(workflow: Any) -> None:
    """Repeat each failed job's cause and log, which the jobs after it have scrolled away."""
    failed = workflow.scheduler.failed
    if failed:  # or else the run was interrupted
        VOICE.failures = sorted(Path(log).resolve() for job in failed for log in job.log)
        if not VOICE.quiet:
            print(VOICE.ending(succeeded=False), file=sys.stderr)


def last_words(log: Path) -> str:
    text = log.read_text(encoding="utf-8", errors="replace").strip() if log.exists() else ""
    if stated := re.search(r"^error: (.*)", text, re.MULTILINE | re.DOTALL):
        return stated[1]
    if raised := re.findall(r"^Traceback.*\n(?:[ \t].*\n)+(.*)", text, re.MULTILINE):
        return str(raised[-1])
    return (
        "the job stopped with no message; it may have been cancelled, or run out of memory or disk"
    )


@contextmanager
def _refusal() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"The config cannot be used.\n{error}")  # an exception would add a traceback
