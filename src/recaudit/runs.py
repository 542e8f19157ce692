"""The record that every run leaves beside its lists."""

import hashlib
import json
import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from recaudit.errors import InputError
from recaudit.files import atomic

FORMAT_VERSION = 1
_LIBRARIES = ("recaudit", "torch", "numba", "numpy", "polars", "pyarrow", "recbole")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_record(path: Path, *, data_checksum: str, **fields: Any) -> None:
    """Store `fields` with the split's checksum and the versions of the libraries in use."""
    versions = {"python": platform.python_version()}
    for library in filter(sys.modules.__contains__, _LIBRARIES):
        with suppress(metadata.PackageNotFoundError):  # run from a source tree
            versions[library] = metadata.version(library)
    record = {"format_version": FORMAT_VERSION, **fields}
    store_record(path, record | {"data_checksum": data_checksum, "versions": versions})


def store_record(path: Path, record: dict[str, Any]) -> None:
    """Store a record that is already complete."""
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has results format {record['format_version']}, but this release reads up "
            f"to {FORMAT_VERSION}. Upgrade recaudit."
        )
    return record
