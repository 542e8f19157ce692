"""A run: lists for the test rows, lists for the validation rows, and a typed record."""

import json
import platform
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from recaudit.core.files import atomic
from recaudit.errors import InputError

FORMAT_VERSION = 2
_LIBRARIES = ("recaudit", "torch", "numba", "numpy", "polars", "pyarrow", "recbole", "implicit")


@dataclass(frozen=True)
class Health:
    epochs: int
    best_epoch: int
    valid_ndcg: float
    pop_valid_ndcg: float
    stopped: Literal["patience", "epoch limit", "closed form"]
    beats_pop: bool
    still_improving: bool
    pop_p_value: float | None = None


@dataclass(frozen=True)
class MitigationRecord:
    method: str
    grouping: str
    strength: float
    tried: list[dict[str, float | None]] = field(default_factory=list)


@dataclass(frozen=True)
class RerankRecord:
    of: list[str]
    method: str
    strength: float
    tried: list[dict[str, float | None]]
    chosen: dict[str, str]


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in filter(sys.modules.__contains__, _LIBRARIES):
        with suppress(metadata.PackageNotFoundError):  # run from a source tree
            found[library] = metadata.version(library)
    return found


@dataclass(frozen=True, kw_only=True)
class Record:
    """What `run.json` holds."""

    format_version: int = FORMAT_VERSION
    model: str
    family: str
    seed: int
    settings: dict[str, Any] = field(default_factory=dict)
    evaluation: dict[str, Any]
    data_checksum: str
    versions: dict[str, str] = field(default_factory=versions)
    device: str = "cpu"
    seconds: float
    health: Health | None = None
    lists: dict[str, int] | None = None  # what cleaning supplied lists came across
    mitigation: MitigationRecord | None = None
    rerank: RerankRecord | None = None
    worst_group_valid_ndcg: float | None = None  # format 1 has this in place of validation lists

    @property
    def strength(self) -> str | None:
        remedy = self.mitigation or self.rerank
        return f"{remedy.strength:g}" if remedy else None

    def write(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(asdict(self), indent=2) + "\n", encoding="utf-8")


def stored_format(path: Path) -> int | None:
    """The results format of a `run.json`, or None if there is no such record."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if "data_checksum" in stored:
            return int(stored["format_version"])
    return None


def read_record(path: Path) -> Record:
    from pydantic import TypeAdapter  # training runs without it

    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format_version"]) <= FORMAT_VERSION:
            return TypeAdapter(Record).validate_python(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and run again.") from error
    raise InputError(
        f"{path} has results format {version}, but this release reads up to {FORMAT_VERSION}. "
        "Upgrade recaudit."
    )
