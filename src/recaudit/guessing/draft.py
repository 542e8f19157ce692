"""The text of a config, and what the terminal says of it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recaudit.guessing.file_roles import FileLook

SURFACE = r"surface|placement|tab|page|screen|module|widget|shelf|source|referrer|origin|via"
_NOT_TEXT = ("yes", "no", "on", "off", "true", "false", "null")


@dataclass
class Draft:
    lines: list[str] = field(default_factory=list)
    told: list[str] = field(default_factory=list)  # what the user must check or answer

    def add(self, depth: int, line: str, comment: str = "") -> None:
        self.lines.append("  " * depth + (f"{line} # {comment}" if comment else line))

    def set(self, depth: int, key: str, value: Any, comment: str = "") -> None:
        """An empty value leaves the key at its default."""
        if value:
            self.add(depth, f"{key}: {written(value)}", comment)

    def set_and_tell(self, depth: int, key: str, value: Any, sentence: str) -> None:
        self.add(depth, f"# {sentence}")
        self.set(depth, key, value)
        self.told.append(f"{key}: {sentence}")


def entry(look: FileLook, *keys: str) -> dict[str, Any]:
    return {"path": str(look.path)} | {key: look.keys[key] for key in keys if key in look.keys}


def written(value: Any) -> str:
    """As YAML on one line. Text is bare where YAML would read it as that very text."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{written(k)}: {written(one)}" for k, one in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    if not isinstance(value, str):
        return str(value).lower()
    bare = re.fullmatch(r"[A-Za-z_/][\w./-]*", value) and value.lower() not in _NOT_TEXT
    return value if bare else json.dumps(value, ensure_ascii=False)
