"""Which files are recaudit's. It never replaces or removes another.

A file where a job would write is one of three kinds:

- as a receipt records it: it may be replaced, or swept away once no rule makes it;
- in a place that recaudit has written to, but edited, damaged, or left by a job that kept no
  checksums: it is moved to `results/replaced/` first;
- any other: it is the user's, and the run is refused.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Protocol

from recaudit.core.record import stored_format
from recaudit.errors import InputError
from recaudit.workflow import receipts, replaced
from recaudit.workflow.commands import LOG_HEADING
from recaudit.workflow.earlier_formats import format_1_outputs
from recaudit.workflow.jobs import PlannedJob
from recaudit.workflow.receipts import Receipt, files_in

RESULTS = Path("results")
_WRITTEN_TO = (RESULTS / "runs", Path("data/prepared"), Path("logs"))
_BENCHMARK_HEADING = "s\th:m:s\t"
_MOST_NAMED = 20


class PastRuns(Protocol):
    def recorded_job_for(self, output: str) -> bool: ...
    def recorded_as_written(self, output: str) -> bool: ...


class Ownership:
    """What the receipts in the working folder say. Make a new one once jobs have run."""

    def __init__(self) -> None:
        self.content = cache(receipts.content)
        self._folders: set[Path] = set()
        self._receipts: dict[Path, Receipt] = {}
        self._naming: dict[str, list[Receipt]] = defaultdict(list)
        for folder in [RESULTS, *_subfolders(RESULTS), *_subfolders(Path("data/prepared"))]:
            self._read(folder)
        for folder in _subfolders(RESULTS):
            if folder not in (RESULTS / "runs", replaced.FOLDER):
                for inner in _subfolders(folder):
                    self._read(inner)
        self._summaries = [path for path in self._receipts if path.is_relative_to(RESULTS)]
        self._unwritten_claims: list[Receipt] = []
        if not self._receipts:
            self._unwritten_claims = [Receipt.claim([path]) for path in format_1_outputs()]
        for claim in self._unwritten_claims:
            self._add(claim.path, claim)
            if claim.path.is_relative_to(RESULTS):
                self._summaries.append(claim.path)

    def _read(self, folder: Path) -> None:
        if folder in self._folders:
            return
        self._folders.add(folder)
        for path in folder.glob(f".*{receipts.SUFFIX}"):
            receipt = Receipt.read(path)
            # In a copy of a folder, it speaks of the original's files.
            if receipt and receipt.outputs and receipt.path.parent == folder:
                self._add(path, receipt)

    def _add(self, path: Path, receipt: Receipt) -> None:
        self._receipts[path] = receipt
        for name in {*receipt.outputs, *receipt.files}:
            self._naming[name].append(receipt)

    def _receipts_for(self, path: str) -> list[Receipt]:
        self._read(Path(path).parent)
        return self._naming.get(path, [])

    def last_receipt(self, job: PlannedJob) -> Receipt | None:
        path = receipts.path_for(job.outputs)
        self._read(path.parent)
        return self._receipts.get(path)

    def is_as_written(self, file: str) -> bool:
        recorded = {receipt.files.get(file) for receipt in self._receipts_for(file)} - {None}
        return bool(recorded) and self.content(file) in recorded

    def is_in_own_place(self, file: str) -> bool:
        if any(file in receipt.files for receipt in self._receipts_for(file)):
            return True
        holders = (file, *map(str, Path(file).parents))
        return any(one.is_claim for holder in holders for one in self._naming.get(holder, ()))

    def sources(self, file: str) -> set[str]:
        """The file, and all that it was made from."""
        found, waiting = {file}, [file]
        while waiting:
            inputs = {path for one in self._receipts_for(waiting.pop()) for path in one.inputs}
            waiting += inputs - found
            found |= inputs
        return found

    def check(self, jobs: Iterable[PlannedJob], past: PastRuns) -> None:
        """Refuse if these jobs would replace or remove a file of the user's."""
        foreign = sorted({file for job in jobs for file in self._foreign(job, past)})
        if foreign:
            lines = [f"  {Path.cwd() / file}" for file in foreign[:_MOST_NAMED]]
            if len(foreign) > _MOST_NAMED:
                lines.append(f"  and {len(foreign) - _MOST_NAMED} more")
            raise InputError(
                "This run would replace or remove files that recaudit did not write:\n"
                + "\n".join(lines)
                + "\nNo job was started. Move them, or work in another folder with `--directory`."
            )

    def _foreign(self, job: PlannedJob, past: PastRuns) -> Iterator[str]:
        self.last_receipt(job)  # its outputs may lie in several folders
        folder = Path(job.outputs[0]).parent
        for output in job.outputs:
            if output in job.lasting and Path(output).is_dir():  # its step only adds to it
                continue
            unknown = [file for file in files_in(output) if not self.is_in_own_place(file)]
            if unknown and not self._predates_receipts(job, output, past):
                yield from unknown

        if job.benchmark and not _is_empty_or_starts(job.benchmark, _BENCHMARK_HEADING):
            yield job.benchmark
        others = [log for log in job.logs if not _is_empty_or_starts(log, LOG_HEADING)]
        if others and not self._has_run_before(job, past):  # earlier releases wrote no heading
            yield from others
        checkpoints = list(map(str, folder.glob("checkpoint*.pt"))) if job.lasting else []
        if checkpoints and not self._has_run_before(job, past):
            yield from checkpoints

    def _predates_receipts(self, job: PlannedJob, output: str, past: PastRuns) -> bool:
        if self._receipts_for(output):
            return False
        if stored_format(Path(output).with_name("run.json")):
            return True
        return any(map(os.path.exists, job.logs)) and past.recorded_as_written(output)

    def _has_run_before(self, job: PlannedJob, past: PastRuns) -> bool:
        if job.benchmark and _beginning(job.benchmark).startswith(_BENCHMARK_HEADING):
            return True
        return bool(self._receipts_for(job.outputs[0])) or past.recorded_job_for(job.outputs[0])

    def make_way_for(self, jobs: Iterable[PlannedJob]) -> None:
        """Move aside whatever these jobs would replace and no receipt vouches for."""
        self._write_claims()
        doubtful = []
        for job in jobs:
            for output in job.outputs:
                # The step itself decides about a stored run or folder, unless the run is damaged.
                has_receipt = any(not one.is_claim for one in self._receipts_for(output))
                if output not in job.lasting or (has_receipt and Path(output).is_file()):
                    doubtful += [file for file in files_in(output) if not self.is_as_written(file)]
        replaced.move_aside(doubtful)

    def remove(self, files: Collection[str]) -> None:
        """Remove those that are as recaudit wrote them, and move aside the others of its own."""
        self._write_claims()
        own = [file for file in files if Path(file).is_file() and self.is_in_own_place(file)]
        replaced.move_aside([file for file in own if not self.is_as_written(file)])
        for file in own:
            Path(file).unlink(missing_ok=True)

    def sweep(self, is_wanted: Callable[[str], bool], inputs: Collection[Path]) -> None:
        """Remove the results that no rule makes any more. Runs and lasting outputs stay."""
        self._write_claims()
        lasting = {output for receipt in self._receipts.values() for output in receipt.lasting}
        for path in self._summaries:
            receipt = self._receipts[path]
            unwanted = [
                output
                for output in receipt.outputs
                if Path(output).is_relative_to(RESULTS)
                and output not in lasting
                and not is_wanted(output)
            ]
            for output in unwanted:
                files = files_in(output) if receipt.is_claim else receipt.outputs[output]
                self.remove(
                    [
                        file
                        for file in files
                        if (receipt.is_claim or self.is_as_written(file))
                        and Path(file).resolve() not in inputs
                        and not is_wanted(file)
                    ]
                )
            if not any(map(os.path.exists, receipt.outputs.keys() - unwanted)):
                path.unlink(missing_ok=True)
            for output in unwanted:
                _remove_empty_folders(Path(output))
        for path, receipt in self._receipts.items():
            if receipt.is_claim and not any(map(files_in, receipt.outputs)):
                path.unlink(missing_ok=True)

    def sweep_shards(
        self, home: Path, current: Sequence[str], needed: Collection[str], inputs: Collection[Path]
    ) -> None:
        """Remove what was written in `home` under another number of shards than the `current`
        ones, unless it is `needed` or among the user's `inputs`. A trained run stays."""
        if not (shards := list(home.glob("shard-*/"))) and current == [""]:
            return
        for folder in (home, *shards):
            self._read(folder)
        unused = [shard for shard in shards if f"/{shard.name}" not in current]
        files = [file for shard in unused for file in files_in(str(shard))]
        for file in filter(Path.is_file, home.glob("*")):
            trained = any(one.lasting for one in self._receipts_for(str(file)))
            if f"{home}{current[0]}/{file.name}" in needed and not trained:
                files.append(str(file))
        files = [one for one in files if one not in needed and Path(one).resolve() not in inputs]
        self.remove(list(filter(self._receipts_for, files)))
        for shard in unused:
            for receipt in list(shard.rglob(f".*{receipts.SUFFIX}")):
                receipt.unlink()
            for inner, _, _ in os.walk(shard, topdown=False):
                with suppress(OSError):
                    Path(inner).rmdir()

    def _write_claims(self) -> None:
        """A study of format 1 is recognised only until its first receipt is written."""
        for claim in self._unwritten_claims:
            claim.write()
        self._unwritten_claims = []


def check_inputs(
    named: dict[str, Path], parts: dict[str, list[Path]], is_output: Callable[[str], bool]
) -> None:
    """Refuse configured inputs that lie where recaudit writes. Both are keyed by their setting."""
    lines = []
    tops = {top: top.resolve() for top in (RESULTS, Path("data"), Path("logs"))}  # may be links
    is_output = cache(is_output)

    def is_written(file: Path) -> bool:
        real = file.resolve()
        names = [top / real.relative_to(at) for top, at in tops.items() if real.is_relative_to(at)]
        return any(is_output(str(path)) for name in names for path in (name, *name.parents))

    for place, path in named.items():
        if held := [one for one in _WRITTEN_TO if one.resolve().is_relative_to(path.resolve())]:
            lines.append(f"{place}: the folder {path} would hold recaudit's own {held[0]}/")
        elif clashing := list(filter(is_written, parts[place])):
            lines.append(f"{place}: recaudit would replace {clashing[0]} with a file of its own")
    if lines:
        raise InputError(
            "\n".join(lines) + "\nMove your files, or work in another folder with `--directory`."
        )


def _subfolders(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/"))


def _beginning(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            return file.read(100).decode(errors="replace")
    except FileNotFoundError:
        return ""


def _is_empty_or_starts(path: str, heading: str) -> bool:
    text = _beginning(path)
    return not text or text.startswith(heading)


def _remove_empty_folders(output: Path) -> None:
    """Inside it and above it, short of `results`."""
    if output.is_dir():
        (output / ".snakemake_timestamp").unlink(missing_ok=True)
    inner = [Path(folder) for folder, _, _ in os.walk(output, topdown=False)]
    for folder in [*inner, *output.parents[:-2]]:
        with suppress(OSError):
            folder.rmdir()
