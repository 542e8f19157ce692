"""What a finished job was made from and what it wrote, in a hidden file beside its output.

Snakemake's own test, by times and its metadata, passes results that are out of date: after a failed
job, or when a file is replaced by an older one. A receipt compares contents. Receipts also tell
recaudit's files from the user's, so a job that has started and not finished leaves a claim: a
receipt that names its outputs and has no checksums.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from recaudit.core.checksums import remembered_checksum
from recaudit.core.files import atomic
from recaudit.core.fingerprint import STATE, short_hash

SUFFIX = ".receipt"
Content = Callable[[str], str | None]


def content(path: str) -> str | None:
    file = Path(path)
    return remembered_checksum(file, STATE / "checksums") if file.is_file() else None


def arguments_digest(arguments: Any) -> str:
    return short_hash(json.dumps(arguments).encode())


def path_for(outputs: Iterable[str], kind: str = "") -> Path:
    first = Path(next(iter(outputs)))
    return first.with_name(f".{first.name}{kind}{SUFFIX}")


def files_in(output: str) -> list[str]:
    """The output itself, or if it is a folder, its files but for what programs leave there."""
    path = Path(output)
    if path.is_symlink() or path.is_file():
        return [output]
    return [
        str(file)
        for file in sorted(path.rglob("*"))
        if (file.is_file() or file.is_symlink())
        and file.name not in (".snakemake_timestamp", ".DS_Store")
        and not file.match(".*.partial")
    ]


@dataclass(frozen=True)
class Receipt:
    code: str
    arguments: str
    inputs: dict[str, str | None]
    outputs: dict[str, dict[str, str | None]]  # each output's files: a folder has several
    # Results format 2 began without these.
    lasting: list[str] = field(default_factory=list)  # outputs that are never swept away
    release: str = ""  # of a job with lasting outputs: a digest of the recaudit that wrote them
    configured: dict[str, Any] | None = None  # and its arguments

    @classmethod
    def before(cls, step: dict, inputs: Iterable[str], content: Content = content) -> Self:
        """For a job that is yet to run. `step` is a `commands.StepCall`'s identity."""
        checksums = {path: content(path) for path in inputs}
        return cls(step["code"], arguments_digest(step["arguments"]), checksums, {})

    @classmethod
    def claim(cls, outputs: Iterable[str], lasting: Iterable[str] = ()) -> Self:
        return cls("", "", {}, {output: {} for output in outputs}, list(lasting))

    def after(self, outputs: Iterable[str]) -> Self:
        written = {output: {file: content(file) for file in files_in(output)} for output in outputs}
        return replace(self, outputs=written)

    @property
    def is_claim(self) -> bool:
        return not self.code

    @property
    def path(self) -> Path:
        return path_for(self.outputs, ".started" if self.is_claim else "")

    @property
    def files(self) -> dict[str, str | None]:
        return {file: found for files in self.outputs.values() for file, found in files.items()}

    @property
    def fingerprint(self) -> str:
        """Code, settings and data: all that decides a job's outputs, and so its checkpoint."""
        return short_hash(repr((self.code, self.arguments, sorted(self.inputs.items()))).encode())

    def altered(self, content: Content = content) -> list[str]:
        """The files that are no longer as the job wrote them."""
        return [path for path, checksum in self.files.items() if content(path) != checksum]

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self) -> None:
        last = self.read(self.path)
        if last and last.outputs.keys() - self.outputs.keys():
            # It still vouches for the outputs that have gone to another rule.
            self.path.replace(path_for(last.outputs, f".{arguments_digest(list(last.outputs))}"))
        with atomic(self.path) as scratch:
            scratch.write_text(json.dumps(asdict(self)), encoding="utf-8")
