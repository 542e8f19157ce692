"""Every use of Snakemake's and its SLURM plugin's private parts.

These tie recaudit to one minor version of Snakemake, so an upgrade of it starts here. No other
module touches Snakemake's workflow, graph or jobs.
"""

import atexit
import io
import logging
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stderr
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from snakemake.io import is_flagged
from snakemake.logging import LoggerManager, logger
from snakemake.persistence import ParamsChange
from snakemake.settings.types import DeploymentMethod

from recaudit.errors import InputError
from recaudit.workflow import slurm
from recaudit.workflow.commands import RUN
from recaudit.workflow.jobs import PlannedJob, Staleness

_STEP_PROGRAM = "steps/__main__.py"  # in the commands of every release
# Snakemake's report opens a page by its data URL, which Chromium refuses past 2 MB.
_PAGES_AS_BLOBS = """
<script>
for (const result of Object.values(results).filter((one) => one.mime_type === "text/html")) {
  const bytes = Uint8Array.from(atob(result.data_uri.split(",").pop()), (one) => one.charCodeAt(0));
  result.data_uri = URL.createObjectURL(new Blob([bytes], { type: "text/html" }));
}
</script>
"""


class Listener(Protocol):
    """What is called as a run or a dry run goes along."""

    def before_graph(self) -> None: ...
    def staleness(self, job: PlannedJob) -> Staleness: ...
    def before_replacing(self, jobs: list[PlannedJob]) -> None: ...
    def running(self) -> AbstractContextManager[None]:
        """Around the jobs of a real run, while the folder is locked."""


class Engine:
    """The Snakemake that is reading recaudit's rules."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    # How it was started

    @property
    def is_main_process(self) -> bool:
        return bool(self._workflow.is_main_process)

    @property
    def is_reading_a_module(self) -> bool:
        return self._workflow.modifier.parent_modifier is not None

    @property
    def config_files(self) -> list[str]:
        return list(map(str, self._workflow.overwrite_configfiles))

    @property
    def config_arguments(self) -> list[str]:
        return list(self._workflow.config_settings.config_args or ())

    @property
    def python(self) -> str:
        """Snakemake's own interpreter, unless jobs run in the conda environment."""
        if DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method:
            return "python"
        return sys.executable

    def say(self, message: str) -> None:
        logger.info(message)

    # Where jobs run. It knows only once the rules have been read, so ask late.

    @property
    def submits_jobs(self) -> bool:
        """A dry run has its own executor. Snakemake turns on threads if the real one is remote."""
        workflow = self._workflow
        if workflow.executor_plugin is None or not workflow.is_main_process:
            return False
        if workflow.dryrun:
            return bool(workflow.execution_settings.use_threads and workflow.nodes)
        return bool(workflow.non_local_exec)

    @property
    def is_inside_cluster_job(self) -> bool:
        return bool(self._workflow.remote_exec)

    @property
    def cores(self) -> int | None:
        """None for `--dag`, `--report` and the like."""
        return self._workflow._cores

    def limit_resources(self, cores: int, totals: Mapping[str, int]) -> None:
        """Lower the cores to `cores`, and set each total that the user has not."""
        workflow = self._workflow
        if workflow.resource_settings.cores is None:
            return
        workflow.register_resource("_cores", min(workflow.cores, cores))
        if workflow.nodes is not None:  # with `--jobs`, the scheduler counts jobs and not cores
            workflow.register_resource("_nodes", min(workflow.nodes, workflow.cores))
        for name, total in totals.items():
            if total and name not in workflow.global_resources:
                workflow.register_resource(name, total)

    def share_overrides(self, leader: str, follower: str, but: re.Pattern[str] | None) -> None:
        """Give one rule the threads and resources that were set for another and not for it."""
        settings = self._workflow.resource_settings
        threads = settings._parsed_overwrite_threads
        resources = settings._parsed_overwrite_resources
        leader, follower = map(self._workflow.modifier.modify_rulename, (leader, follower))
        if leader in threads:
            threads.setdefault(follower, threads[leader])
        for name, amount in resources.get(leader, {}).items():
            if not (but and but.search(name)):
                own = resources.setdefault(follower, type(resources[leader])())
                if name not in own:
                    own[name] = amount

    # Its rules

    def take_paths_literally(self) -> None:
        """Snakemake would take `<i>` in a name for a variable. A module has its own variables."""
        self._workflow.pathvars.apply = lambda path: path

    def has_rule_for(self, path: str) -> bool:
        return any(rule.is_producer(path) for rule in self._workflow.rules)

    def is_own_output(self, path: str) -> bool:
        return any(rule.is_producer(path) for rule in self._own_rules)

    def is_lasting(self, path: str) -> bool:
        return any(pattern.match(path) for pattern in self._lasting_patterns)

    @cached_property
    def _own_rules(self) -> list[Any]:
        """As a module, recaudit shares the graph with other workflows."""
        return [rule for rule in self._workflow.rules if rule.shellcmd == RUN]

    @cached_property
    def _lasting_patterns(self) -> list[Any]:
        outputs = (output for rule in self._own_rules for output in rule.output)
        return [output for output in outputs if is_flagged(output, "update")]

    # Its jobs

    @cached_property
    def _jobs(self) -> dict[PlannedJob, Any]:
        return {_planned(job): job for job in self._workflow.dag.jobs if job.rule.shellcmd == RUN}

    @property
    def jobs(self) -> list[PlannedJob]:
        """Those that the targets need, up to date or not."""
        left = set(self._workflow.dag.jobs)  # `--until` and `--omit-from` cut the graph
        return [planned for planned, job in self._jobs.items() if job in left]

    def unfinished_jobs(self) -> list[PlannedJob]:
        waiting = set(self._workflow.dag.needrun_jobs())
        return [planned for planned in self.jobs if self._jobs[planned] in waiting]

    def forced_jobs(self) -> list[PlannedJob]:
        reason = self._workflow.dag.reason
        return [planned for planned in self.jobs if reason(self._jobs[planned]).forced]

    def failed_jobs(self) -> list[PlannedJob]:
        failed = self._failed()
        return [planned for planned, job in self._jobs.items() if job in failed]

    def has_run(self, rule: str) -> bool:
        """Whether a job of this rule has come to its end, in success or failure."""
        dag, failed = self._workflow.dag, self._failed()
        return any(dag.finished(job) or job in failed for job in dag.jobs if job.rule.name == rule)

    def _failed(self) -> set[Any]:
        scheduler = self._workflow.scheduler
        failed = tuple(scheduler.failed) if scheduler else ()
        return {job for one in failed for job in (one.jobs if one.is_group() else [one])}

    def keep_going_only_after(self, tolerated: Callable[[str], bool]) -> None:
        """Narrow `--keep-going` to failures of the tolerated rules, and of jobs that no other
        needs."""
        scheduler, depending = self._workflow.scheduler, self._workflow.dag.depending

        def harmless(job: Any) -> bool:
            return tolerated(job.rule.name) or not any(other.output for other in depending[job])

        if scheduler.keepgoing:
            scheduler.keepgoing = _LiveFlag(lambda: all(map(harmless, self._failed())))

    # Its records of earlier runs, which count where a job left no receipt

    def recorded_job_for(self, output: str) -> bool:
        """Whether a job of some release of recaudit has run to make this, or was stopped at it."""
        return self._record(output) is not None or self._is_incomplete(output)

    def recorded_as_written(self, output: str) -> bool:
        """Whether such a job left it as it is now."""
        record = self._record(output)
        if record is not None and Path(output).is_dir():
            return Path(output, ".snakemake_timestamp").exists()
        if record is not None and record.endtime == Path(output).lstat().st_mtime:
            return True
        return self._is_incomplete(output)

    def _record(self, output: str) -> Any:
        record = self._workflow.persistence.metadata(self._files[output])
        return record if record and _STEP_PROGRAM in (record.shellcmd or "") else None

    def _is_incomplete(self, output: str) -> bool:
        persistence = self._workflow.persistence
        key = persistence._get_key(self._files[output])
        return bool(persistence._filter_incomplete_keys([key]))

    @cached_property
    def _files(self) -> dict[str, Any]:
        return {str(file): file for job in self._jobs.values() for file in job.output}

    # The hooks that it lacks

    def report_to(self, listener: Listener) -> None:
        workflow, build = self._workflow, self._workflow._build_dag

        def build_dag() -> None:
            workflow._build_dag = build  # `--report-after-run` builds the graph again
            if workflow.executor_plugin is None:  # `--report`, `--delete-all-output` and the like
                build()
                self._guard_cleaning(listener)
                return
            listener.before_graph()
            self._judge_with(listener)
            build()
            listener.before_replacing(self.unfinished_jobs())
            if not workflow.dryrun and not workflow.touch:
                self._run_inside(listener)

        workflow._build_dag = build_dag

    def _judge_with(self, listener: Listener) -> None:
        dag, decide = self._workflow.dag, self._workflow.dag.update_needrun

        async def update_needrun(**options: Any) -> None:
            dag.update_needrun = decide
            for planned, job in self._jobs.items():
                _give_reason(dag.reason(job), job, listener.staleness(planned))
            await decide(**options)

        dag.update_needrun = update_needrun

    def _guard_cleaning(self, listener: Listener) -> None:
        dag, clean = self._workflow.dag, self._workflow.dag.clean

        async def guarded(only_temp: bool = False, dryrun: bool = False) -> None:
            if not only_temp:
                listener.before_replacing(self.jobs)
            await clean(only_temp=only_temp, dryrun=dryrun)

        dag.clean = guarded

    def _run_inside(self, listener: Listener) -> None:
        persistence, lock = self._workflow.persistence, self._workflow.persistence.lock

        @contextmanager
        def locked() -> Iterator[None]:
            with lock(), listener.running():
                self._workflow.iocache.deactivate()  # the listener may have moved files
                yield

        persistence.lock = locked

    def protect_lasting_outputs(self) -> None:
        """Keep a failed job's `update` outputs, here and inside cluster jobs.

        Snakemake deletes one that it has no backup of, and a submit host never has one. It
        restores a folder by deleting it first, and cannot back one up after a kill, so folders
        are left to their steps altogether.
        """
        workflow, build = self._workflow, self._workflow._build_dag

        def build_dag() -> None:
            build()
            if workflow.executor_plugin is None:
                return
            persistence = workflow.persistence
            back_up, restore = persistence.backup_output, persistence.restore_output
            lasting = {Path(path) for job in self.jobs for path in job.lasting}
            there_before = set(filter(Path.exists, lasting))

            def backup_output(path: Path) -> None:
                if not (path in lasting and path.is_dir()):
                    back_up(path)

            def restore_output(path: Path) -> bool:
                if path in lasting and path.is_dir():
                    return True
                if path in lasting and not persistence._get_backup_path(path).exists():
                    return path in there_before
                return bool(restore(path))

            persistence.backup_output = backup_output
            persistence.restore_output = restore_output

        workflow._build_dag = build_dag

    def at_exit_of_a_run(self, action: Callable[[], None]) -> None:
        """However it ends, unless it was a dry run or a question such as `--dag`."""
        workflow = self._workflow

        def at_exit() -> None:
            if workflow.executor_plugin is not None:
                is_run = not workflow.touch
            else:  # a run that was stopped early has targets and no graph
                is_run = workflow.dag_settings is not None and workflow.dag is None
            if is_run and not self.is_dry_run:
                action()

        atexit.register(at_exit)

    @property
    def is_dry_run(self) -> bool:
        return bool(self._workflow.output_settings.dryrun)

    def adapt_report(self) -> None:
        """Give each model its own row in the charts of run times, and let large pages open."""
        workflow, create = self._workflow, self._workflow.create_report

        def create_report(*arguments: Any, **options: Any) -> None:
            from snakemake.report.html_reporter import Reporter

            render = Reporter.render

            def render_adapted(reporter: Any) -> None:
                for record in reporter.jobs:
                    if record.job.rule.shellcmd == RUN and "model" in record.job.wildcards_dict:
                        record.rule = f"{record.rule}: {record.job.wildcards.model}"
                render(reporter)
                if reporter.mode_embedded:
                    with reporter.settings.path.open("a", encoding="utf-8") as report:
                        report.write(_PAGES_AS_BLOBS)

            Reporter.render = render_adapted  # type: ignore[method-assign, assignment]
            create(*arguments, **options)

        workflow.create_report = create_report


class _LiveFlag:
    def __init__(self, holds: Callable[[], bool]) -> None:
        self.holds = holds

    def __bool__(self) -> bool:
        return self.holds()


def _planned(job: Any) -> PlannedJob:
    return PlannedJob(
        rule=job.rule.name,
        step=job.params.step.identity,
        inputs=list(map(str, job.input)),
        outputs=list(map(str, job.output)),
        lasting=[str(output) for output in job.output if is_flagged(output, "update")],
        logs=list(map(str, job.log)),
        benchmark=str(job.benchmark) if job.benchmark else None,
    )


def _give_reason(reason: Any, job: Any, stale: Staleness) -> None:
    reason.code_changed = stale.code_changed
    reason.input_changed = stale.other_inputs
    changed, missing = set(stale.changed_inputs), set(stale.missing_outputs)
    reason.updated_input.update(file for file in job.input if file in changed)
    reason.missing_output.update(file for file in job.output if file in missing)
    if stale.settings_changed:
        reason.params_changed = ParamsChange(only_new={job.params.settings}, files=set(job.output))
    if stale.damaged:
        reason.incomplete_output.update(job.output)
        reason.forced = True


def mend_slurm_status() -> None:
    import snakemake_executor_plugin_slurm as plugin

    # Snakemake gives this whenever it sizes a job whose inputs are yet to be made.
    warnings.filterwarnings("ignore", "coroutine 'InputFiles.*never awaited", RuntimeWarning)
    awaited: set[str] = set()
    check = plugin.Executor.check_active_jobs

    async def check_active_jobs(executor: Any, active: Sequence[Any]) -> AsyncIterator[Any]:
        awaited.clear()
        awaited.update(job.external_jobid for job in active)
        async for job in check(executor, active):
            yield job

    plugin.Executor.check_active_jobs = check_active_jobs
    plugin.query_job_status = slurm.mended(
        plugin.query_job_status, plugin.query_job_status_squeue, awaited
    )


class Invocation:
    """Snakemake's command line, run in this process."""

    def __init__(self, arguments: list[str]) -> None:
        from snakemake.cli import parse_args

        try:
            with redirect_stderr(io.StringIO()) as said:  # it names its profiles
                self._parser, parsed = parse_args(arguments)
        except SystemExit:
            complaint = said.getvalue().strip().rpartition("\n")[2].partition("error: ")[2]
            raise InputError(complaint or "these options ask for no run") from None
        self._parsed: Namespace = parsed
        self.targets: list[str] = list(parsed.targets or ())
        self.config_files: list[Path] = list(map(Path, parsed.configfile or ()))
        self.is_dry_run: bool = parsed.dryrun

    def run(self, terminal: logging.Handler | None = None) -> bool:
        """`terminal` stands in for Snakemake's own output. Its log file stays as it is."""
        from snakemake.cli import args_to_api

        if terminal:
            LoggerManager._default_streamhandler = lambda *_, **__: terminal  # type: ignore[method-assign]
        return bool(args_to_api(self._parsed, self._parser))
