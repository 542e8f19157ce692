"""The latest version of a Delta table, as `deltalake` reads it from the table's log."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from recaudit.errors import InputError
from recaudit.reading.commits import DELTA_LOG

_PHYSICAL_NAME = "delta.columnMapping.physicalName"


class DeltaVersion:
    def __init__(self, folder: Path) -> None:
        try:
            from deltalake import DeltaTable
        except ImportError:
            raise InputError(
                f"{folder} is a Delta table, whose files also hold deleted rows. To read the live "
                "ones, run `pip install deltalake`."
            ) from None
        import pyarrow as pa

        self.folder = folder
        with self._explained():
            self._table = DeltaTable(folder)
            actions = pa.table(self._table.get_add_actions())
        self.commit = folder / DELTA_LOG / f"{self._table.version():020}.json"
        self._has_vectors = "deletion_vector" in actions.column_names
        paths = [self._local(path) for path in actions["path"].to_pylist()]
        values: list[dict[str, Any]] = [{}] * len(paths)
        if "partition" in actions.column_names:
            values = actions["partition"].to_pylist()
        # Each live file, with its values of the columns that the table is partitioned by.
        self.files: dict[Path, dict[str, Any]] = dict(zip(paths, values, strict=True))

    @cached_property
    def columns(self) -> dict[str, str]:
        """The table's name for each column of its files. A dropped column has none."""
        fields = self._table.schema().fields
        return {field.metadata.get(_PHYSICAL_NAME, field.name): field.name for field in fields}

    def kept_rows(self, file: Path) -> Any:
        """A mask of Arrow booleans, or None if no row of the file is deleted."""
        return self._masks.get(file.resolve())

    @cached_property
    def _masks(self) -> dict[Path, Any]:
        import pyarrow as pa

        if not self._has_vectors:
            return {}
        with self._explained():
            vectors = pa.table(self._table.deletion_vectors())
        files = (Path(unquote(urlsplit(uri).path)) for uri in vectors["filepath"].to_pylist())
        masks = (mask.values for mask in vectors["selection_vector"])
        return {file.resolve(): mask for file, mask in zip(files, masks, strict=True)}

    def _local(self, path: str) -> Path:
        if urlsplit(path).scheme or path.startswith(("/", "../")):
            raise InputError(
                f"{self.folder} is a Delta table whose files lie elsewhere, as a shallow clone's "
                "do. Make a deep clone, or export it as plain Parquet."
            )
        return self.folder / unquote(path)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # `deltalake` raises plain ones too
            raise InputError(
                f"{self.folder} is a Delta table whose log cannot be read, so its live rows are "
                f"not known ({str(error).strip()}). Copy the whole table, or export it as plain "
                "Parquet."
            ) from error
