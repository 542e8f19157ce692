"""Run one step: `python -P __main__.py STEP`, with the job's files as JSON on standard input.

STEP is the JSON that `recaudit.workflow.commands` builds. Run as a file, this uses the package
that it lies in, installed or not, so a job runs the very code whose digest the rule recorded.
"""

import gc
import json
import os
import sys
from importlib import import_module
from pathlib import Path

from pydantic import validate_call


def main() -> None:
    sys.path.insert(0, str(Path(__file__).parents[2]))
    errors = import_module("recaudit.errors")
    sys.path.pop(0)
    sys.path.append(str(Path.cwd()))  # users' own models; last, so that they shadow nothing
    # Snakemake limits the other thread pools, but not these two.
    for pool in ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[pool] = os.environ.get("OMP_NUM_THREADS", "1")

    step = json.loads(sys.argv[1])
    arguments = step["arguments"] | json.load(sys.stdin)
    if "gpus" in arguments:  # before the step imports torch
        import_module("recaudit.workflow.gpus").confine(**arguments.pop("gpus"))
    # Imports make no garbage, yet the collector would search them again and again, and at exit.
    gc.disable()
    run = import_module(f"recaudit.steps.{step['name']}").run
    gc.freeze()
    gc.enable()
    try:
        validate_call(run)(**arguments)
    except (errors.RecauditError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
