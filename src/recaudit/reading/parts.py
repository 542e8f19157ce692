"""The files behind a `path`: one, or the live parts of what Spark and warehouses write."""

import os
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from recaudit.errors import InputError
from recaudit.reading import commits
from recaudit.reading.delta import DeltaVersion
from recaudit.reading.folders import files_under, refuse_address, root_of

MOST_PARTS = 20_000
_NEVER_IN_TABLES = (".csv", ".tsv", ".xlsx")


class DataFile(NamedTuple):
    path: Path
    constants: dict[str, str | None]  # the columns that its partition stands for
    table: DeltaVersion | None = None


def data_files(path: Path) -> list[DataFile]:
    return _Search(path).files()


def parts_of(path: Path) -> list[Path]:
    """Every file that decides the rows, and so a Delta table's latest commit too."""
    files = data_files(path)
    latest = {file.table.commit for file in files if file.table}
    return [*(file.path for file in files), *sorted(filter(Path.is_file, latest))]


class _Search:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._resolved = cache(Path.resolve)
        self._tables: dict[Path, DeltaVersion | None] = {}  # by each folder in or around one

    def files(self) -> list[DataFile]:
        path = self._path
        refuse_address(path)
        if path.suffix.lower() in _NEVER_IN_TABLES and path.is_file():
            return [DataFile(path, {})]
        found, sidecars, deleted = [], [], []
        for file in files_under(path):
            if file != path and commits.is_sidecar(file):
                sidecars.append(file)
            elif live := self._live(file):
                found.append(live)
            else:
                deleted.append(file)
            if len(found) > MOST_PARTS:
                raise InputError(
                    f"{path} has more than {MOST_PARTS:,} parts, which is the limit. Name fewer "
                    "partitions, or write it again as larger files."
                )
        if path.is_dir():
            self._table_around(_absolute(path))  # which may have no file here
        self._refuse_absent_files()
        if deleted and not found:
            raise InputError(f"{path} holds only files that its Delta table has deleted")
        plain, by_folder = [one.path for one in found if not one.table], defaultdict(list)
        for file in plain:
            by_folder[file.parent].append(file.name)
        for folder, names in by_folder.items():
            commits.refuse_uncommitted(folder, names)
        commits.check_manifests(sidecars, plain)
        return sorted(found, key=lambda one: one.path)

    def _live(self, file: Path) -> DataFile | None:
        """None for a file that a Delta table has deleted, or never committed."""
        linked = [file.resolve()] if file.is_symlink() else []
        for place in _absolute(file), self._resolved(file.parent) / file.name, *linked:
            if table := self._table_around(place.parent):
                if place not in table.files:
                    return None
                values = table.files[place].items()
                constants = {key: None if one is None else str(one) for key, one in values}
                return DataFile(file, constants, table)
        return DataFile(file, {} if file == self._path else _partition_values(file))

    def _table_around(self, folder: Path) -> DeltaVersion | None:
        if folder not in self._tables:
            if (folder / commits.DELTA_LOG).is_dir():
                self._tables[folder] = DeltaVersion(folder)
            else:
                table = None if folder == folder.parent else self._table_around(folder.parent)
                if not table:
                    commits.refuse_table(folder)
                self._tables[folder] = table
        return self._tables[folder]

    def _refuse_absent_files(self) -> None:
        root = root_of(self._path)
        roots = {_absolute(root), root.resolve()}
        for table in filter(None, set(self._tables.values())):
            for file in table.files:
                if not roots.isdisjoint(file.parents) and not file.exists():
                    raise InputError(f"{file} is in its Delta table's log, but is not there")


def _absolute(path: Path) -> Path:
    """With no `..`, and with its links as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _partition_values(part: Path) -> dict[str, str | None]:
    """Folders such as `country=DE` stand for a column."""
    pairs = (unquote(name).split("=", 1) for name in part.parent.parts if "=" in name[1:])
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}
