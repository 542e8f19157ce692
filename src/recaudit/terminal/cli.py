"""The `recaudit` command: Snakemake, with this package's workflow, in any folder."""

import io
import os
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from recaudit.errors import InputError

HELP = """\
Which groups of users does a recommender serve worse, is the gap real, why, and what helps?

usage: recaudit [TARGET] [OPTIONS]    run the study that config.yaml describes, or the default one
       recaudit init FILE...          look at your files, and write a config.yaml to start from

targets:
  (none)    the tables, figures and report, in results/
  tables    stop before the figures and the report
  check     also fail if the candidate of `release` harms a group

options:
  --configfile FILE     another config than config.yaml
  --config KEY=VALUE    override a key, as in --config 'seeds=[1]'
  --directory FOLDER    work in that folder
  --cores N             use N cores, not all
  --profile FOLDER      submit to a cluster
  -n                    show what would run, and why
  --verbose             show Snakemake's own output
  --version, --help

Only stale steps run. Any other option goes to Snakemake; `snakemake --help` lists those.
"""
# These ask Snakemake for something other than a run, so its output is the answer.
_ANSWERED = (
    "-n",
    "--dry",
    "--dag",
    "--rulegraph",
    "--filegraph",
    "--report",
    "--list",
    "--summary",
    "--detailed",
    "--lint",
    "--unlock",
    "--delete",
    "--cleanup",
    "--touch",
    "--printshellcmds",
    "-p",
)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a group's name may be outside the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    if {"-h", "--help"} & set(arguments):
        print(HELP, end="")
    elif {"-v", "--version"} & set(arguments):
        print(f"recaudit {metadata.version('recaudit')}")
    elif arguments[:1] == ["init"]:
        from recaudit.terminal.starter import write_config

        try:
            print(write_config(list(map(Path, arguments[1:])), Path("config.yaml")))
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
    else:
        run(arguments)


def run(arguments: list[str]) -> None:
    _find_a_cache()
    from snakemake.cli import main as snakemake

    package = Path(__file__).parents[1]
    packaged = package / "pipeline" / "Snakefile"
    own = [f"--snakefile={packaged if packaged.exists() else package.parents[1] / 'Snakefile'}"]
    # Snakemake has no default for the cores. A cluster's profile or `--jobs` decides for itself.
    if not any(
        word.startswith(("-c", "--cores", "-j", "--jobs", "--profile")) for word in arguments
    ):
        own.append("--cores=all")
    if "--verbose" in arguments or any(word.startswith(_ANSWERED) for word in arguments):
        snakemake([*own, *(word for word in arguments if word != "--verbose")])
    else:
        from recaudit.terminal.quiet import run_quietly

        run_quietly([*own, *arguments])


def _find_a_cache() -> None:
    """Snakemake fails without a cache folder, and a cluster's or a container's home may be read-
    only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    try:
        (cache / "snakemake").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache / "snakemake").close()
    except OSError:
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())


if __name__ == "__main__":
    main()
