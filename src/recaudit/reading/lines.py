"""Where a table's rows are. Lines are numbered through all of its parts."""

from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Start(NamedTuple):
    line: int
    path: Path
    unit: str  # `line` or `row`


@dataclass(frozen=True)
class Lines:
    starts: list[Start] = field(default_factory=list)

    def start_of(self, line: int) -> Start:
        return self.starts[bisect_right(self.starts, line, key=lambda one: one.line) - 1]

    def place(self, *lines: int) -> str:
        """The file and its lines, to start a message with."""
        by_file: dict[str, list[str]] = {}
        for line in lines:
            first, path, unit = self.start_of(line)
            by_file.setdefault(f"{path}, {unit}", []).append(str(line - first))
        return " and ".join(
            f"{file}{'s' * (len(numbers) > 1)} {' and '.join(numbers)}"
            for file, numbers in by_file.items()
        )
