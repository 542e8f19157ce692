"""Run one step: `python -P __main__.py STEP`, with the job's files as JSON on standard input.

STEP is the JSON that `recaudit.workflow.commands` builds. Run as a file, this uses the package
that it lies in, installed or not, so a job runs the very code whose digest the rule recorded.
"""

import gc
import inspect
import json
import os
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[3]))
    errors = import_module("recaudit.errors")
    sys.path.pop(0)
    sys.path.append(str(Path.cwd()))  # users' own models; last, so that they shadow nothing
    # Snakemake limits the other thread pools, but not these two.
    for pool in ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[pool] = os.environ.get("OMP_NUM_THREADS", "1")
    # Imports make no garbage, yet the collector would search them again and again, and at exit.
    gc.disable()
    try:
        _perform(json.loads(sys.argv[1]), **json.load(sys.stdin))
    except (errors.RecauditError, OSError) as error:
        sys.exit(f"error: {error}")


def _perform(step: dict, inputs: list[str], outputs: list[str], given: dict[str, Any]) -> None:
    from recaudit.workflow import receipts

    arguments = step["arguments"] | given
    now = receipts.Receipt.before(step, inputs)
    last = receipts.Receipt.read(receipts.path_for(outputs))
    current = last is not None and last.fingerprint == now.fingerprint
    kept = last is not None and current and list(last.outputs) == outputs and not last.altered()
    if arguments.pop("keep", False) and not current:
        kept = import_module("recaudit.workflow.keeping").keep(arguments)
    if kept:
        print(f"{Path(outputs[0]).parent}: kept as it is")
        for output in outputs:
            Path(output).touch()  # Snakemake refuses an output that is older than an input
    else:
        # `until` says how far to go, so work that went less far can be taken up again.
        resumable = step | {"arguments": step["arguments"] | {"until": None}}
        _call(
            step["name"],
            arguments,
            replace(now, arguments=receipts.Receipt.before(resumable, []).arguments).fingerprint,
        )
    now.after(outputs).write()


def _call(name: str, arguments: dict[str, Any], fingerprint: str) -> None:
    from pydantic import validate_call

    if "gpus" in arguments:  # before the step imports torch
        import_module("recaudit.workflow.gpus").confine(**arguments.pop("gpus"))
    run = import_module(f"recaudit.workflow.steps.{name}").run
    if "fingerprint" in inspect.signature(run).parameters:
        arguments["fingerprint"] = fingerprint
    gc.freeze()
    gc.enable()
    validate_call(run)(**arguments)


if __name__ == "__main__":
    main()
