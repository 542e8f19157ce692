"""The `recaudit` command: Snakemake, with this package's workflow, in any folder."""

import sys
from pathlib import Path

from snakemake.cli import main as snakemake


def main() -> None:
    package = Path(__file__).parent
    packaged = package / "pipeline" / "Snakefile"
    snakefile = packaged if packaged.exists() else package.parents[1] / "Snakefile"
    arguments = sys.argv[1:]
    # Snakemake has no default for the cores. A cluster's profile or `--jobs` decides for itself.
    if not any(
        word.startswith(("-c", "--cores", "-j", "--jobs", "--profile")) for word in arguments
    ):
        arguments = ["--cores=all", *arguments]
    snakemake([f"--snakefile={snakefile}", *arguments])
