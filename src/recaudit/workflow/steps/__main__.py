"""Run one step: `python -P __main__.py CALL`.

CALL is the JSON file that `recaudit.workflow.commands` writes. Run as a file, this uses the package
that it lies in, installed or not, so a job runs the very code whose digest the rule recorded.
"""

import gc
import inspect
import json
import os
import signal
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
        _perform(**json.loads(Path(sys.argv[1]).read_bytes()))
    except (errors.RecauditError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _perform(
    step: dict, inputs: list[str], outputs: list[str], lasting: list[str], given: dict[str, Any]
) -> None:
    from recaudit.core.fingerprint import release_digest
    from recaudit.workflow import receipts, replaced

    arguments = step["arguments"] | given
    may_keep = arguments.pop("keep", False)
    now = receipts.Receipt.before(step, inputs)
    last = receipts.Receipt.read(receipts.path_for(outputs))
    last_release = last.release if last else ""
    claim = receipts.Receipt.claim(outputs, lasting)
    claim.write()
    if last and last.fingerprint == now.fingerprint:
        kept = list(last.outputs) == outputs and not last.altered()
    else:
        kept = may_keep and import_module("recaudit.workflow.keeping").keep(arguments, last, now)

    release = last_release
    if kept:
        print(f"{Path(outputs[0]).parent}: kept as it is")
        for output in outputs:
            Path(output).touch()  # Snakemake refuses an output that is older than an input
    else:
        release = release_digest() if lasting else ""
        stored = [path for path in lasting if Path(path).is_file()]
        # `until` says how far to go, so work that went less far can be taken up again.
        resumable = receipts.arguments_digest(step["arguments"] | {"until": None})
        with replaced.copied_if_changed(stored if release != last_release else []):
            _call(step["name"], arguments, replace(now, arguments=resumable).fingerprint)
    if lasting:
        now = replace(now, lasting=lasting, release=release, configured=step["arguments"])
    now.after(outputs).write()
    claim.path.unlink()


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
