"""Where periods are kept: in memory for one call, or in a folder that outlives the logs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from recaudit.core.files import atomic
from recaudit.errors import InputError

FORMAT = 1


class Shelf:
    """Tables by name, and an `index` of plain values."""

    def __init__(self) -> None:
        self.index: dict[str, Any] = {}
        self._tables: dict[str, pl.DataFrame] = {}

    def has(self, name: str) -> bool:
        return name in self._tables

    def get(self, name: str) -> pl.DataFrame:
        return self._tables[name]

    def put(self, name: str, table: pl.DataFrame) -> None:
        self._tables[name] = table

    def clear(self, prefix: str) -> None:
        self._tables = {n: one for n, one in self._tables.items() if not n.startswith(prefix)}

    def save(self) -> None:
        """Make the index last. Tables are written first, so it never names one that is absent."""

    def remembered(self, name: str, key: str, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """A table that is made again only when its `key` changes."""
        if self.has(name) and (table := self.get(name))["_key"].first() == key:
            return table.drop("_key")
        self.put(name, (table := make()).with_columns(_key=pl.lit(key)))
        return table


class FolderShelf(Shelf):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._index_file = folder, folder / "index.json"
        if self._index_file.exists():
            try:
                self.index = json.loads(self._index_file.read_bytes())
            except ValueError as error:
                raise InputError(f"{self._index_file} is damaged ({error}). Restore it.") from None
            if self.index.get("format") != FORMAT:
                raise InputError(
                    f"{self._index_file} is from a later recaudit. Upgrade to read it."
                )

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.parquet"

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def get(self, name: str) -> pl.DataFrame:
        try:
            return pl.read_parquet(self._path(name), glob=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"{self._path(name)} is damaged ({error}). Restore or delete it."
            ) from None

    def put(self, name: str, table: pl.DataFrame) -> None:
        with atomic(self._path(name)) as scratch:
            table.write_parquet(scratch, compression_level=1)

    def clear(self, prefix: str) -> None:
        for path in self._folder.glob(f"{prefix}*.parquet"):
            path.unlink()

    def save(self) -> None:
        with atomic(self._index_file) as scratch:
            scratch.write_text(json.dumps(self.index | {"format": FORMAT}, indent=1))
