"""The `recaudit` command: Snakemake, with this package's workflow, in any folder."""

import argparse
import io
import os
import re
import signal
import sys
import tempfile
import traceback
from contextlib import chdir, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from recaudit.errors import InputError
from recaudit.workflow.ending import INTERRUPTED
from recaudit.workflow.verdicts import Status, withdraw_all

HELP = """\
Which groups of users does a recommender serve worse, is the gap real, why, and what helps?

usage: recaudit [TARGET] [OPTIONS]    run the study that config.yaml describes, or the default one
       recaudit init FILE...          look at your files, and write a config.yaml to start from
       recaudit erase ID...           take users out of the stored periods

targets:
  (none)    the tables, figures and report, in results/
  tables    stop before the figures and the report
  check     also fail if a `release` harms a group, or a gap opened or widened in the last `period`

options:
  --configfile FILE     another config than config.yaml
  --config KEY=VALUE    override a key, as in --config 'seeds=[1]'
  --directory FOLDER    work in that folder
  --cores N             use N cores, not all
  --profile FOLDER      submit to a cluster
  -n                    show what would run, and why
  -v, --verbose         show Snakemake's own output
  --version, --help

Exit status: 0 done or passed, 1 the check failed, 2 any error, 3 the check is undecided.
Only stale steps run. Any other option goes to Snakemake; `snakemake --help` lists those.
"""
# These ask Snakemake for something other than a run, so its output is the answer.
_QUESTIONS = (
    *("-n", "--dry", "--dag", "--d3dag", "--rulegraph", "--filegraph", "--report", "--list"),
    *("-l", "--summary", "-S", "--detailed", "-D", "--lint", "--unlock", "--delete", "--cleanup"),
    *("-t", "--touch", "--archive", "--containerize", "--print-compilation", "--conda-c"),
)
_VERBOSE = ("-v", "--verbose")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a group's name may be outside the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python's own status for an error is 1, which here means that a release has failed.
    status = Status.ERROR
    try:
        status = _perform(sys.argv[1:])
    except KeyboardInterrupt:
        print(f"\n{INTERRUPTED}", file=sys.stderr)
    except SystemExit as refusal:
        print(refusal.code, file=sys.stderr)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    sys.exit(status)


def _perform(arguments: list[str]) -> Status:
    if {"-h", "--help"} & set(arguments):
        print(HELP, end="")
    elif arguments in (["-v"], ["--version"]):
        print(f"recaudit {metadata.version('recaudit')}")
    elif arguments[:1] == ["init"]:
        from recaudit.config.merging import own_config_file
        from recaudit.terminal.starter import write_config

        target = own_config_file() or Path("config.yaml")
        print(write_config(list(map(Path, arguments[1:])), target))
    elif arguments[:1] == ["erase"]:
        from recaudit.terminal.erasing import erase

        print(erase(arguments[1:]))
    else:
        return _Run(arguments).perform()
    return Status.DONE


class _Run:
    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        self.is_question = any(word.startswith(_QUESTIONS) for word in arguments)
        self.folder = _working_folder(arguments)
        self.interrupted = False
        self.reached_jobs = False

    def perform(self) -> Status:
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            return self._through_snakemake()
        except Exception:
            if self.interrupted:  # a library may pass it on as an error of its own
                raise KeyboardInterrupt from None
            raise
        finally:
            # The Snakefile sees to this, but Snakemake may stop before it has read one.
            if not self.reached_jobs and not self.is_question and self.folder.is_dir():
                with chdir(self.folder):
                    withdraw_all()

    def _interrupt(self, *_: Any) -> None:
        """Snakemake catches the exception, and reports the jobs that it stopped as failures."""
        self.interrupted = True
        raise KeyboardInterrupt

    def _through_snakemake(self) -> Status:
        if "--version" in self.arguments:
            raise InputError("`--version` goes with no target or other option")
        _find_a_cache()
        from recaudit.config.merging import merged_config
        from recaudit.terminal.quiet import Follower
        from recaudit.workflow.session import TERMINAL
        from recaudit.workflow.snakemake_internals import Invocation

        snakemake = Invocation(self._for_snakemake())
        self.is_question |= snakemake.is_dry_run
        for path in snakemake.config_files:
            path.stat()  # Snakemake would end in a traceback
            if path.suffix != ".json":
                merged_config([path], {})  # Snakemake's error names neither the file nor the line
        shows_output = not {*_VERBOSE, "-p", "--printshellcmds"}.isdisjoint(self.arguments)
        TERMINAL.quiet = not self.is_question and not shows_output
        TERMINAL.prints_ending = True
        follower = Follower()
        try:
            succeeded = snakemake.run(follower if TERMINAL.quiet else None)
        finally:
            follower.bar.stop()
            ending = TERMINAL.ending
            self.reached_jobs = ending is not None

        if self.interrupted and not succeeded:
            if ending:
                print(ending.without_failures().text(), end="", file=sys.stderr)
            raise KeyboardInterrupt
        status = Status.DONE if succeeded else Status.ERROR
        if ending:
            status = ending.status
            stream = sys.stdout if status == Status.DONE else sys.stderr
            print(ending.text() or ("Done.\n" if succeeded else ""), end="", file=stream)
        if status == Status.ERROR and TERMINAL.quiet and not (ending and ending.failed_logs):
            sys.exit(_refusal("\n".join(follower.errors)))
        asked_to_check = "check" in snakemake.targets and not snakemake.is_dry_run
        if status == Status.DONE and asked_to_check and not (ending and ending.checked is not None):
            raise InputError("with these options `check` did not run, so nothing has passed")
        return status

    def _for_snakemake(self) -> list[str]:
        package = Path(__file__).parents[1]
        snakefile = package / "pipeline" / "Snakefile"
        if not snakefile.exists():  # a checkout
            snakefile = package.parents[1] / "Snakefile"
        own = [f"--snakefile={snakefile}"]
        # Snakemake has no default for the cores. A profile or `--jobs` decides for itself.
        deciding = ("-c", "--cores", "-j", "--jobs", "--profile")
        if not any(word.startswith(deciding) for word in self.arguments):
            own.append("--cores=all")
        return [*own, *(word for word in self.arguments if word not in _VERBOSE)]


def _refusal(errors: str) -> str:
    """Snakemake's reason for running nothing."""
    if target := re.search(r"No rule to produce (.+) \(if you use", errors):
        return f"error: there is no target {target[1]!r}; `recaudit --help` lists them"
    return errors or "The run was stopped. `--verbose` shows why."


def _working_folder(arguments: list[str]) -> Path:
    """Known even if Snakemake refuses the other arguments."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--directory", "-d", type=Path, default=Path())
    with suppress(argparse.ArgumentError):
        return Path(parser.parse_known_args(arguments)[0].directory.absolute())
    return Path.cwd()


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
