"""Telling Snakemake which jobs their receipts show to be stale, and clearing out old summaries."""

import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.persistence import ParamsChange

from recaudit.workflow import receipts
from recaudit.workflow.commands import RUN
from recaudit.workflow.receipts import Receipt

_SUMMARY_FOLDERS = (".", "figures", "tables", "datasets/*")  # of `results`; never `runs`


def own_jobs(dag: Any) -> list[Any]:
    """As a module, recaudit shares the graph with other workflows' jobs."""
    return [job for job in dag.jobs if job.rule.shellcmd == RUN]


def mark_stale(dag: Any) -> None:
    content = cache(receipts.content)
    for job in own_jobs(dag):
        reason, outputs = dag.reason(job), [str(path) for path in job.output]
        if missing := [path for path in job.output if not Path(path).exists()]:
            reason.missing_output.update(missing)
            continue
        last = Receipt.read(receipts.path_for(outputs))
        if last is None:
            reason.code_changed = True
            continue
        now = Receipt.before(json.loads(job.params.step), map(str, job.input), content)
        reason.code_changed = now.code != last.code
        reason.input_changed = now.inputs.keys() != last.inputs.keys()
        reason.updated_input.update(f for f in job.input if now.inputs[f] != last.inputs.get(f))
        if now.arguments != last.arguments or outputs != list(last.outputs):
            reason.params_changed = ParamsChange(only_new={job.params.step}, files=set(outputs))
        if not reason and (altered := last.altered(content)):
            names = ", ".join(altered[:3])
            print(f"warning: {names} is damaged or was edited, and is made again.", file=sys.stderr)
            reason.incomplete_output.update(job.output)
            reason.forced = True


def forget_forced(dag: Any) -> None:
    """A job whose receipt still holds would keep its outputs, and `--forcerun` asks for new."""
    for job in own_jobs(dag):
        if dag.reason(job).forced:
            receipts.path_for(job.output).unlink(missing_ok=True)


def sweep(workflow: Any, results: Path) -> None:
    """Remove the summaries that no rule makes any more, if they are as recaudit wrote them."""
    for folder in _SUMMARY_FOLDERS:
        for path in list(results.glob(f"{folder}/.*{receipts.SUFFIX}")):
            if (receipt := Receipt.read(path)) is None:
                continue
            unwanted = [
                output
                for output in receipt.outputs
                if not any(rule.is_producer(output) for rule in workflow.rules)
            ]
            written = [pair for output in unwanted for pair in receipt.outputs[output].items()]
            for output in filter(os.path.isdir, unwanted):
                Path(output, ".snakemake_timestamp").unlink(missing_ok=True)
            for file, checksum in written:
                if Path(file).is_relative_to(results) and receipts.content(file) == checksum:
                    _remove(Path(file), results)
            if len(unwanted) == len(receipt.outputs):
                _remove(path, results)


def _remove(file: Path, top: Path) -> None:
    file.unlink()
    with suppress(OSError):  # the first folder that is not empty
        for folder in file.relative_to(top).parents[:-1]:
            (top / folder).rmdir()
