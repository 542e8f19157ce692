"""A run that shows its progress, then its findings or the cause of its failure."""

import io
import logging
import sys
import time
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from snakemake.cli import args_to_api, parse_args
from snakemake.logging import LoggerManager

from recaudit.workflow import session

_SECONDS_BETWEEN_LINES = 20  # where there is no terminal to redraw


class _Follower(logging.Handler):
    """Stands in for Snakemake's handler of the terminal. Its log file stays as it is."""

    def __init__(self) -> None:
        super().__init__()
        console = Console(stderr=True)
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        self.bar = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )
        self.task, self.running = self.bar.add_task("", total=None), dict[int, str]()
        self.last_line, self.errors = time.monotonic(), list[str]()

    def emit(self, record: Any) -> None:
        event = str(getattr(record, "event", ""))
        if event == "job_info":
            self.bar.start()
            self.running[record.jobid] = " ".join(
                [record.rule_name, *map(str, record.wildcards.values())]
            )
        elif event in ("job_finished", "job_error"):
            self.running.pop(getattr(record, "job_id", getattr(record, "jobid", -1)), None)
        elif event == "progress":
            self.bar.update(self.task, completed=record.done, total=record.total)
            if self.bar.disable and time.monotonic() - self.last_line > _SECONDS_BETWEEN_LINES:
                self.last_line = time.monotonic()
                print(f"{record.done} of {record.total} steps done", file=sys.stderr, flush=True)
        elif record.levelno >= logging.ERROR:
            self.errors.append(record.getMessage())
        elif record.getMessage().startswith(session.DEVICE_NOTE):
            print(record.getMessage(), file=sys.stderr, flush=True)
        self.bar.update(self.task, description=", ".join(self.running.values())[:60])


def run_quietly(arguments: list[str]) -> None:
    follower, voice = _Follower(), session.VOICE
    voice.quiet = True
    LoggerManager._default_streamhandler = lambda *_, **__: follower  # type: ignore[method-assign]
    try:
        with redirect_stderr(io.StringIO()) as said, suppress(SystemExit):  # it names its profiles
            parser, parsed = parse_args(arguments)
            said.truncate(0)
        if said.getvalue():
            sys.exit(said.getvalue().strip().splitlines()[-1].replace("snakemake", "recaudit", 1))
        for path in parsed.configfile or ():
            Path(path).stat()  # Snakemake would end in a traceback
        succeeded = args_to_api(parsed, parser)
    except Exception as error:
        sys.exit(f"error: {error}")
    finally:
        follower.bar.stop()
    if not succeeded and voice.failures is None:  # Snakemake stopped before any job did
        sys.exit("\n".join(follower.errors) or "The run was stopped. `--verbose` shows why.")
    print(voice.ending(succeeded), file=sys.stdout if succeeded else sys.stderr)
    sys.exit(0 if succeeded else 1)
