"""Showing a run's progress in place of Snakemake's output."""

import logging
import sys
import time
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from recaudit.workflow.session import DEVICE_NOTE

_SECONDS_BETWEEN_LINES = 20  # where there is no terminal to redraw


class Follower(logging.Handler):
    """Draws Snakemake's log as a progress bar, and collects its errors."""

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
        self.task = self.bar.add_task("", total=None)
        self.running: dict[int, str] = {}
        self.errors: list[str] = []
        self.last_line = time.monotonic()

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
        elif record.getMessage().startswith(DEVICE_NOTE):
            print(record.getMessage(), file=sys.stderr, flush=True)
        self.bar.update(self.task, description=", ".join(self.running.values())[:60])
