"""The files behind a `path`: one, or the parts that Spark and warehouses write."""

import glob
from pathlib import Path
from urllib.parse import unquote

from recaudit.errors import InputError


def parts_of(path: Path) -> list[Path]:
    """Names that start with `_` or `.`, such as `_SUCCESS` and `.crc` files, hold no rows."""
    if path.is_file():
        return [path]
    tops = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    root = _root(path)
    if any((root / log).is_dir() for log in ("_delta_log", ".hoodie")) or any(
        root.glob("metadata/*.metadata.json")
    ):
        raise InputError(
            f"{root} is a Delta, Iceberg or Hudi table, whose folder also holds deleted rows. "
            "Export it as plain Parquet."
        )
    found = {file for top in tops for file in (top.rglob("*") if top.is_dir() else [top])}
    return sorted(
        file
        for file in found
        if file.is_file() and not any(map(_is_marker, file.relative_to(root).parts))
    )


def partition_values(part: Path) -> dict[str, str | None]:
    """Folders such as `country=DE` stand for a column."""
    pairs = (unquote(name).split("=", 1) for name in part.parent.parts if "=" in name[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}


def _root(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _is_marker(name: str) -> bool:
    return name.startswith(("_", ".")) and "=" not in name and name != ".."
