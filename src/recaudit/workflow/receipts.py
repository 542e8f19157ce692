"""What a finished job was made from and what it wrote, in a hidden file beside its output.

Snakemake's own test, by times and its metadata, passes results that are out of date: after a failed
job, or when a file is replaced by an older one. A receipt compares contents.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from recaudit.core.checksums import remembered_checksum
from recaudit.core.files import atomic
from recaudit.core.fingerprint import STATE, short_hash

SUFFIX = ".receipt"
Content = Callable[[str], str | None]


def content(path: str) -> str | None:
    file = Path(path)
    return remembered_checksum(file, STATE / "checksums") if file.is_file() else None


def path_for(outputs: Iterable[str]) -> Path:
    first = Path(next(iter(outputs)))
    return first.with_name(f".{first.name}{SUFFIX}")


@dataclass(frozen=True)
class Receipt:
    code: str
    arguments: str
    inputs: dict[str, str | None]
    outputs: dict[str, dict[str, str | None]]  # each output's files: a folder has several

    @classmethod
    def before(cls, step: dict, inputs: Iterable[str], content: Content = content) -> Self:
        """For a job that is yet to run. `step` is what `commands.step_params` built."""
        arguments = short_hash(json.dumps(step["arguments"]).encode())
        return cls(step["code"], arguments, {path: content(path) for path in inputs}, {})

    def after(self, outputs: Iterable[str]) -> Self:
        def files(output: Path) -> list[str]:
            found = sorted(output.rglob("*")) if output.is_dir() else [output]
            return [str(path) for path in found if path.is_file() and path.name[0] != "."]

        written = {output: {f: content(f) for f in files(Path(output))} for output in outputs}
        return replace(self, outputs=written)

    @property
    def fingerprint(self) -> str:
        """Code, settings and data: all that decides a job's outputs, and so its checkpoint."""
        return short_hash(repr((self.code, self.arguments, sorted(self.inputs.items()))).encode())

    def altered(self, content: Content = content) -> list[str]:
        """The files that are no longer as the job wrote them."""
        written = (pair for files in self.outputs.values() for pair in files.items())
        return [path for path, checksum in written if content(path) != checksum]

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self) -> None:
        with atomic(path_for(self.outputs)) as scratch:
            scratch.write_text(json.dumps(asdict(self)), encoding="utf-8")
