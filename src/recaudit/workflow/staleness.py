"""Whether a job's receipt still holds."""

import sys
from dataclasses import replace
from pathlib import Path

from recaudit.workflow.jobs import PlannedJob, Staleness
from recaudit.workflow.ownership import Ownership
from recaudit.workflow.receipts import Receipt


def judge(job: PlannedJob, files: Ownership) -> Staleness:
    if missing := [path for path in job.outputs if not Path(path).exists()]:
        return Staleness(missing_outputs=missing)
    last = files.last_receipt(job)
    if last is None:
        return Staleness(code_changed=True)
    now = Receipt.before(job.step, job.inputs, files.content)
    stale = Staleness(
        code_changed=now.code != last.code,
        settings_changed=now.arguments != last.arguments or job.outputs != list(last.outputs),
        other_inputs=now.inputs.keys() != last.inputs.keys(),
        changed_inputs=[path for path in job.inputs if now.inputs[path] != last.inputs.get(path)],
    )
    if stale == Staleness() and (altered := last.altered(files.content)):
        names = ", ".join(altered[:3])
        print(f"warning: {names} is damaged or was edited, and is made again.", file=sys.stderr)
        return Staleness(damaged=True)
    return stale


def outdate(job: PlannedJob, files: Ownership) -> None:
    """A job whose receipt still holds would keep its outputs, and `--forcerun` asks for new."""
    if last := files.last_receipt(job):
        replace(last, arguments="").write()
