"""One invocation of Snakemake: its config, its share of the machine and its last words."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recaudit.config.mitigations import completed
from recaudit.config.model_settings import resolve_settings
from recaudit.config.problems import validated
from recaudit.config.reading import merged_config
from recaudit.config.study import Study
from recaudit.errors import InputError
from recaudit.workflow import gpus
from recaudit.workflow.commands import STATE
from recaudit.workflow.resources import local_totals

_SAFE_ON_CLUSTER = re.compile(r"[\w .:+@/-]*")


def open_study(
    workflow: Any, config: dict[str, Any], root: Path
) -> tuple[Study, dict[str, dict[str, Any]]]:
    """The validated study and each trained model's settings. Fills `config` with the defaults."""
    sys.path.append(str(Path.cwd()))  # users' own models
    files = [root / "config.yaml"]
    as_module = workflow.modifier.parent_modifier is not None
    if Path("config.yaml").is_file() and not workflow.overwrite_configfiles and not as_module:
        files.append(Path("config.yaml"))
    with _refusal():
        config.update(merged_config(files, config))
        study = completed(validated(Study, config))
        if submits_jobs(workflow):
            places = [Path.cwd(), root, *workflow.overwrite_configfiles]
            values = re.split(r"[][{}=,]", " ".join(workflow.config_settings.config_args or ()))
            check_cluster_safe([*study.datasets, *study.models, *map(str, places), *values])
        return study, resolve_settings(study, STATE / "settings")


def submits_jobs(workflow: Any) -> bool:
    """Snakemake has not loaded its executor yet, but only a cluster run has a number of nodes."""
    return workflow.nodes is not None


def check_cluster_safe(texts: list[str]) -> None:
    """The SLURM plugin passes these through two shells, and quotes them for only one."""
    for text in texts:
        if not _SAFE_ON_CLUSTER.fullmatch(text):
            raise InputError(
                f"{text!r} cannot be passed safely to a cluster job. There, names, folders and "
                "--config values may hold only letters, digits, spaces and . _ : + @ -"
            )


def fit_to_machine(workflow: Any, study: Study) -> int:
    """Hold a local run to this machine's cores, memory and GPUs. Returns the number of GPUs."""
    if submits_jobs(workflow) or workflow.resource_settings.cores is None:
        return 0
    totals = local_totals(workflow.cores)
    if cards := gpus.cards_for(study.device):
        totals["gpu"] = len(cards) * study.jobs_per_gpu
    for name, total in totals.items():
        if name == "_cores" or name not in workflow.global_resources:
            workflow.register_resource(name, total)
    return len(cards)


class _OnlyTrainingFailed:
    """Snakemake's keep-going flag, true only until a job other than training has failed."""

    def __init__(self, scheduler: Any) -> None:
        self.scheduler = scheduler

    def __bool__(self) -> bool:
        return all(job.rule.name.startswith("train") for job in tuple(self.scheduler.failed))


def start(workflow: Any, study: Study) -> None:
    """The last checks before the first job."""
    # A failed model should not stop the others, but bad data should stop hours of training.
    if workflow.scheduler.keepgoing:
        workflow.scheduler.keepgoing = _OnlyTrainingFailed(workflow.scheduler)
    if study.trained and not submits_jobs(workflow):
        with _refusal():
            gpus.require_card(study.device)


def print_results(workflow: Any, summary: str) -> None:
    """A summary that this run's targets did not depend on may be out of date, so is not shown."""
    if any(summary in job.output for job in workflow.dag.jobs):
        path = Path(summary)
        print(f"\n{path.read_text(encoding='utf-8').rstrip()}\n\nResults: {path.parent.resolve()}")


def print_failures(workflow: Any) -> None:
    """Repeat each failed job's cause and log, which the jobs after it have scrolled away."""
    for log in sorted(str(log) for job in workflow.scheduler.failed for log in job.log):
        print(f"\nFailed: {last_words(Path(log))}\n   log: {Path(log).resolve()}", file=sys.stderr)


def last_words(log: Path) -> str:
    text = log.read_text(encoding="utf-8", errors="replace").strip() if log.exists() else ""
    if stated := re.search(r"^error: (.*)", text, re.MULTILINE | re.DOTALL):
        return stated[1]
    if "Traceback (most recent call last)" in text:
        return text.splitlines()[-1]
    return (
        "the job stopped with no message; it may have been cancelled, or run out of memory or disk"
    )


@contextmanager
def _refusal() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"The config cannot be used.\n{error}")  # an exception would add a traceback
