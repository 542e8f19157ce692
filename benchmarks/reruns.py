"""Time a run with nothing to do, and a run after the age edges change.

    python benchmarks/reruns.py FOLDER

FOLDER holds a finished study; its own `config.yaml`, if any, is used. Only a copy is changed.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed(folder: Path, *arguments: str) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds and the terminal's text."""
    command = [sys.executable, "-c", "from recaudit.cli import main; main()", "-c8", *arguments]
    cpu_before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    wall = time.perf_counter() - started
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before
    return wall, cpu, done.stdout + done.stderr


def show(case: str, runs: list[tuple[float, float, str]]) -> None:
    wall, cpu = (statistics.median(float(run[part]) for run in runs) for part in (0, 1))
    print(f"{case:<16}{wall:6.1f} s wall{cpu:6.1f} s CPU  (median of {len(runs)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(options.folder, Path(scratch, "study")))
        if "Nothing to be done" not in timed(folder, "--dry-run")[2]:
            sys.exit(f"{options.folder} has stale steps: finish the study first")
        show("nothing to do", [timed(folder) for _ in range(options.repeats)])
        edges = [f"bins={{age: [{25 + n}, 35, 50]}}" for n in range(options.repeats)]
        show("new age edges", [timed(folder, "--config", change) for change in edges])


if __name__ == "__main__":
    main()
