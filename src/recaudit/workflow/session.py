"""One invocation of Snakemake: its plan, its checks before the first job, and its end."""

import re
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from recaudit.config.merging import merged_config, own_config_file
from recaudit.config.problems import validated
from recaudit.config.study import Study
from recaudit.core.fingerprint import STATE
from recaudit.errors import InputError
from recaudit.plan.compiler import Plan, compile_plan
from recaudit.plan.sharding import Sharding
from recaudit.plan.sources import check_files, users_files
from recaudit.reading.parts import parts_of
from recaudit.workflow import replaced, staleness, verdicts
from recaudit.workflow.commands import Launcher
from recaudit.workflow.ending import Ending
from recaudit.workflow.executors import Site, check_cluster_safe, share_overrides
from recaudit.workflow.jobs import PlannedJob, Staleness
from recaudit.workflow.ownership import RESULTS, Ownership, check_inputs
from recaudit.workflow.snakemake_internals import Engine, mend_slurm_status
from recaudit.workflow.verdicts import DIGEST, RELEASE, REPORT, SUMMARY, Status

DEVICE_NOTE = "Neural models train on"


@dataclass
class Terminal:
    """What passes between the `recaudit` command and the Snakefile that it runs."""

    quiet: bool = False  # jobs write only to their logs
    prints_ending: bool = False
    ending: Ending | None = None


TERMINAL = Terminal()


def open_plan(workflow: Any, config: dict[str, Any], root: Path) -> tuple[Plan, Sharding, Site]:
    """Compile the config, which this fills with the defaults."""
    engine = Engine(workflow)
    sys.path.append(str(Path.cwd()))  # users' own models
    try:
        with _refusal("The config cannot be used.\n"):
            files = [root / "config.yaml"]
            if not engine.config_files and not engine.is_reading_a_module:
                files += filter(None, [own_config_file(but=files[0])])
            config.update(merged_config(files, config))
            plan = compile_plan(validated(Study, config), STATE / "settings")
    except BaseException:
        if engine.is_main_process and not engine.is_dry_run:
            verdicts.withdraw_all()
        raise
    site, shards = Site(engine, plan.study.device), Sharding(plan)
    share_overrides(engine)
    engine.take_paths_literally()
    engine.protect_lasting_outputs()
    if engine.is_main_process:
        session = Session(shards, site, root)
        engine.report_to(session)
        engine.at_exit_of_a_run(session.withdraw_unless_ended)
        engine.adapt_report()
    return plan, shards, site


def launcher(site: Site) -> Launcher:
    return Launcher(site.engine.python, TERMINAL.quiet, site.engine.is_lasting)


class Session:
    """Follows a run in Snakemake's main process."""

    def __init__(self, shards: Sharding, site: Site, root: Path) -> None:
        self.plan = shards.plan
        self.shards = shards
        self.site = site
        self.engine = site.engine
        self.root = root
        self.folder = Path.cwd()
        self.is_module = site.engine.is_reading_a_module
        self.has_ended = False

    @cached_property
    def files(self) -> Ownership:
        return Ownership()

    @cached_property
    def input_parts(self) -> dict[str, list[Path]]:
        return {place: parts_of(path) for place, path in users_files(self.plan).items()}

    def before_graph(self) -> None:
        with _refusal("The config cannot be used.\n"):
            check_files(self.plan)
            self.shards.check()
            check_inputs(users_files(self.plan), self.input_parts, self.engine.is_own_output)
            self._settle_in()

    def _settle_in(self) -> None:
        plan, site, engine = self.plan, self.site, self.engine
        if engine.submits_jobs:
            places = [str(self.folder), str(self.root), *engine.config_files]
            values = re.split(r"[][{}=,]", " ".join(engine.config_arguments))
            check_cluster_safe([*plan.study.datasets, *plan.runs, *places, *values])
            mend_slurm_status()
        elif plan.names(lambda run: run.training and run.training.entry.neural):
            site.fit_to_machine(len(site.cards) * plan.study.jobs_per_gpu)
            where = f"GPU {', '.join(site.cards)}" if site.cards else "the CPU"
            engine.say(f"{DEVICE_NOTE} {where}.")
        else:
            site.fit_to_machine(0)

    def staleness(self, job: PlannedJob) -> Staleness:
        return staleness.judge(job, self.files)

    def before_replacing(self, jobs: list[PlannedJob]) -> None:
        with _refusal():
            self.files.check(jobs, self.engine)

    @contextmanager
    def running(self) -> Iterator[None]:
        moved_before = replaced.listing()
        self._clear_the_way()
        raised = True
        try:
            yield
            raised = False
        finally:
            ending = TERMINAL.ending = self._conclude(raised, moved_before)
            self.has_ended = True
            if not TERMINAL.prints_ending and not self.is_module:
                print(ending.text(), end="", file=sys.stderr if raised else sys.stdout)

    def _clear_the_way(self) -> None:
        jobs = self.engine.unfinished_jobs()
        self.files.make_way_for(jobs)
        remade = {path for job in jobs for path in job.outputs}
        verdicts.withdraw_outdated(self.files, remade, _verdict_files(self.engine.jobs) - remade)
        for job in self.engine.forced_jobs():
            staleness.outdate(job, self.files)
        inputs = {part.resolve() for parts in self.input_parts.values() for part in parts}
        self.files.sweep(self.engine.has_rule_for, inputs)
        needed = {path for job in self.engine.jobs for path in job.outputs}
        for home in self.shards.homes:
            self.files.sweep_shards(home, self.shards.folders, needed, inputs)

    def _conclude(self, raised: bool, moved_before: replaced.Listing) -> Ending:
        unfinished = self.engine.unfinished_jobs()
        stated = _verdict_files(self.engine.jobs)
        checked = verdicts.check_status() if stated and self.engine.has_run("check") else None
        finished = not raised or checked in (Status.FAILED, Status.UNDECIDED)
        # They stand if only something beside them has failed, such as the figures.
        if not finished and (not stated or _verdict_files(unfinished)):
            verdicts.withdraw_all()
        current = {path for path in stated if Path(path).exists()}
        shown = RELEASE if checked and RELEASE in current else SUMMARY
        if checked is not None and DIGEST in current and RELEASE not in current:
            shown = DIGEST
        replaced.remove_empty_folders()
        moved = replaced.added_since(moved_before)
        failed = self.engine.failed_jobs()
        return Ending(
            finished=finished,
            checked=checked,
            findings=Path(shown).read_text(encoding="utf-8") if shown in current else "",
            results=RESULTS.resolve() if SUMMARY in current else None,
            report=Path(REPORT).resolve() if REPORT in current else None,
            moved={folder.resolve(): files for folder, files in moved.items()},
            failed_logs=sorted(Path(log).resolve() for job in failed for log in job.logs),
        )

    def withdraw_unless_ended(self) -> None:
        if not self.has_ended:
            with chdir(self.folder):
                verdicts.withdraw_all()


def _verdict_files(jobs: list[PlannedJob]) -> set[str]:
    return {path for job in jobs for path in job.outputs if path in verdicts.FILES}


def start(site: Site) -> None:
    """A failed model or figure should not stop the rest, but bad data should stop hours of
    training."""
    site.engine.keep_going_only_after(lambda rule: rule.startswith("train"))


def check_params(plan: Plan) -> dict[str, Any]:
    """The command of the target `check`, which succeeds only if the release has passed and
    no gap has opened or widened."""

    def verdict(wildcards: Any, output: Any) -> str:
        """Snakemake asks again once the job's inputs are made."""
        if not (plan.study.release or plan.study.period):
            sys.exit(
                "The target `check` needs `release: {baseline: NAME, candidate: NAME}`, or "
                "`period`, in config.yaml or the --configfile."
            )
        return f"exit {verdicts.check_status():d}"

    return {"verdict": verdict}


@contextmanager
def _refusal(heading: str = "") -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"{heading}{error}")  # an exception would add a traceback
