"""Time and peak memory of each data rule, through Snakemake, on data of Last.fm's shape.

    python benchmarks/prepare.py [--rows 17500000]

Each figure includes Snakemake's start-up. The files take about 2 GB of temporary disk at full size.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = {
    "prepare": "interactions.parquet",
    "assign_groups": "groups.parquet",
    "split": "splits/seed-1.parquet",
    "account": "accounting.parquet",
}


def measure(command: list[str]) -> str:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status:
        sys.exit(f"failed: {command}")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{wall:6.1f} s wall {cpu:6.1f} s CPU {usage.ru_maxrss * 1024 / 1e9:5.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the data rules.")
    parser.add_argument("--rows", default="17500000")
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        raw = Path(folder, "data/raw/lastfm-360k")
        subprocess.run([sys.executable, HERE / "synthetic.py", raw, "--rows", rows], check=True)
        snakemake = [
            sys.executable,
            "-m",
            "snakemake",
            "--snakefile",
            str(HERE.parent / "Snakefile"),
        ]
        options = ["--directory", folder, "--cores", "2", "--quiet", "all"]
        for rule, target in TARGETS.items():
            path = f"data/prepared/lastfm-360k/{target}"
            figures = measure([*snakemake, path, *options, "--config", "datasets=[lastfm-360k]"])
            print(f"{rule:14} {figures}   load {os.getloadavg()[0]:.1f}", flush=True)


if __name__ == "__main__":
    main()
