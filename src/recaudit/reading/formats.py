"""Which library opens which file."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

import polars as pl

from recaudit.errors import InputError

# By its first bytes, the ending that a file would have.
_SIGNATURES = {
    b"PAR1": ".parquet",
    b"ARROW1": ".arrow",
    b"\xd0\xcf\x11\xe0": ".xls",
    b"\x1f\x8b": ".gz",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"\xfd7zXZ": ".xz",
    b"BZh91AY": ".bz2",
    b"\x04\x22\x4d\x18": ".lz4",
}
_FOREIGN = {
    rb"PK\x03\x04": "a zip archive or a workbook; give it the ending .zip or .xlsx",
    rb"7z\xbc\xaf": "a 7-Zip archive; unpack it",
    rb"Rar!\x1a": "a RAR archive; unpack it",
    rb"Obj\x01": "an Avro file; export it with `polars.read_avro(FILE).write_parquet(NEW)`",
    rb"ORC[\x00-\x08\x0a-\x1f]": "an ORC file; export it with "
    "`pandas.read_orc(FILE).to_parquet(NEW)`",
    rb"SQLite format 3": "a SQLite database; export a table with "
    "`sqlite3 -header -csv FILE 'SELECT * FROM events' > events.csv`",
    rb".{8}DUCK.{2}\x00": "a DuckDB database; export a table with "
    "`duckdb FILE \"COPY events TO 'events.parquet'\"`",
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code; save it as Parquet",
}
_START = 256  # bytes
_KINDS = {
    "parquet": (".parquet", ".pq", ".parq"),
    "arrow": (".feather", ".arrow", ".ipc"),
    "json": (".jsonl", ".ndjson", ".json"),
    "workbook": (".xlsx", ".xlsm", ".xls", ".ods"),
}


def _only_member(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [n for n in archive.namelist() if not n.startswith("__MACOSX") and n[-1] != "/"]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files. Unpack it, and name the one to read.")
    return archive.open(names[0])


def _through_arrow(compression: str, path: Path) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(path, compression))


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": partial(_through_arrow, "zstd"),
    ".lz4": partial(_through_arrow, "lz4"),
}


def kind_of(path: Path) -> str:
    """By its ending or, as warehouses give their parts none, by its first bytes."""
    name = path.name
    if path.suffix.lower() == ".zip":
        with _only_member(path) as member:
            name = member.name
    elif path.suffix.lower() in _OPENERS:
        name = path.stem
    if name.lower().endswith((".tar", ".tgz")):
        raise InputError(f"{path} is a tar archive. Unpack it, and name the file to read.")
    if kind := _kind_by_ending(name):
        return kind
    with open_bytes(path) as file:
        start = file.read(_START)
    for signature, what in _FOREIGN.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{path} is {what}.")
    if re.match(rb'\{\s*"[^"]*"\s*:', start):
        return "json"
    return _kind_by_ending(_ending_for(start)) or "text"


def _kind_by_ending(name: str) -> str | None:
    return next((kind for kind, ends in _KINDS.items() if name.lower().endswith(ends)), None)


def _ending_for(start: bytes) -> str:
    return next((end for first, end in _SIGNATURES.items() if start.startswith(first)), "")


def is_compressed(path: Path) -> bool:
    return _compression(path) in _OPENERS


def open_bytes(path: Path) -> IO[bytes]:
    ending = _compression(path)
    return _OPENERS[ending](path) if ending in _OPENERS else path.open("rb")


def _compression(path: Path) -> str:
    ending = path.suffix.lower()
    if ending not in _OPENERS:
        with path.open("rb") as file:
            ending = _ending_for(file.read(_START))
    return ending


def open_text(path: Path, encoding: str, newline: str | None = None) -> TextIO:
    return io.TextIOWrapper(open_bytes(path), encoding, newline=newline)


@contextmanager
def explained(path: Path, encoding: str) -> Iterator[None]:
    """Turn a library's failure to read the file into an error that names it."""
    failures = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text ({error}). Save it as UTF-8, or set `encoding` beside "
            "its `path` in the config, for example to cp1252 or utf-16."
        ) from error
    except (*failures, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
