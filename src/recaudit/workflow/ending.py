"""What a run says last: its findings, or why it failed, and what it moved aside."""

import re
import resource
import signal
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from recaudit.findings.wording import count
from recaudit.workflow.commands import EXIT_NOTE, LOG_HEADING
from recaudit.workflow.verdicts import Status

INTERRUPTED = "Interrupted. Finished steps are kept, and the next run goes on from there."
_SIGNALLED = 128  # bash adds this to the number of the signal that ended a program
_QUOTED_LINES = 3
_MOST_NAMED = 3


@dataclass(frozen=True)
class Ending:
    finished: bool  # all jobs did; `check` may still have failed
    checked: Status | None = None  # what `check` found, if it ran
    findings: str = ""  # if they are current
    results: Path | None = None
    report: Path | None = None
    moved: dict[Path, list[Path]] = field(default_factory=dict)
    failed_logs: list[Path] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if not self.finished:
            return Status.ERROR
        return self.checked or Status.DONE

    def without_failures(self) -> Self:
        return replace(self, failed_logs=[])

    def text(self) -> str:
        paragraphs = [self.findings.rstrip()]
        places = []
        if self.results:
            places.append(f"Results: {self.results}")
        if self.report:
            places.append(f"Report:  {self.report}")
        for folder, files in self.moved.items():
            places.append(f"Moved aside to {folder}: {_listed(files)}")
        paragraphs.append("\n".join(places))
        paragraphs += [f"Failed: {last_words(log)}\n   log: {log}" for log in self.failed_logs]
        return "".join(f"\n{paragraph}\n" for paragraph in paragraphs if paragraph)


def _listed(files: list[Path]) -> str:
    runs = {file.parent for file in files if file.name == "run.json"}
    others = [str(file) for file in files if file.parent not in runs]
    parts = [count(len(runs), "earlier run")] if runs else []
    parts += others if len(others) <= _MOST_NAMED else [count(len(others), "file")]
    return ", ".join(parts)


def last_words(log: Path) -> str:
    text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
    lines = [line for line in text.strip().splitlines() if not line.startswith(LOG_HEADING)]
    status = re.search(rf"{EXIT_NOTE} (\d+)$", lines[-1]) if lines else None
    if status:
        lines[-1] = lines[-1].removesuffix(status[0])
    text = "\n".join(lines).strip()
    if stated := re.search(r"^error: (.*)", text, re.MULTILINE | re.DOTALL):
        return stated[1]
    if status is None:  # the shell around the step was stopped too, or could not write
        cause = "the job stopped with no message: it was cancelled, or ran out of time or disk"
    elif int(status[1]) == _SIGNALLED + signal.SIGKILL:
        cause = "the job was killed and stopped with no message, as happens when memory runs out"
    elif raised := re.findall(r"^Traceback.*\n(?:[ \t].*\n)+(.*)", text, re.MULTILINE):
        cause = raised[-1]
    else:
        cause = _crash(int(status[1]), lines)
    return cause + _memory_limit_note()


def _crash(status: int, lines: list[str]) -> str:
    cause = f"the job ended with exit status {status}"
    if status - _SIGNALLED in set(signal.Signals):
        cause = f"the job ended on the signal {signal.Signals(status - _SIGNALLED).name}"
    # Native libraries say why in a line or two, and then print their stack.
    if said := [line.strip("# ") for line in lines if re.search("(?i)error|fatal|fail", line)]:
        return f"{cause}, and said: {' '.join(said[:_QUOTED_LINES])}"
    return cause


def _memory_limit_note() -> str:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return ""
    return (
        f"\n        `ulimit -v` allows {limit / 1e9:.0f} GB of address space here. Some libraries, "
        "such as the one that draws figures, reserve far more than they use."
    )
