"""Which library opens which file."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

import polars as pl

from recaudit.errors import InputError

_SIGNATURES = {
    b"PAR1": "a Parquet file; give it the ending .parquet",
    b"ARROW1": "an Arrow file; give it the ending .feather",
    b"PK\x03\x04": "a zip archive or a workbook; give it the ending .zip or .xlsx",
    b"\x1f\x8b": "compressed with gzip; add the ending .gz",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook; give it the ending .xls",
    b"7z\xbc\xaf": "a 7-Zip archive; unpack it",
    b"Rar!": "a RAR archive; unpack it",
    b"Obj\x01": "an Avro file; export it as Parquet",
    b"ORC\n": "an ORC file; export it as Parquet",
    b"SQLite format": "a SQLite database; export the table as Parquet or CSV",
    b"\x80\x04": "a Python pickle, which could run code; save it as Parquet",
    b"\x80\x05": "a Python pickle, which could run code; save it as Parquet",
}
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


def _through_arrow(path: Path) -> IO[bytes]:
    import pyarrow as pa

    return io.BufferedReader(pa.input_stream(path))


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": _through_arrow,
    ".lz4": _through_arrow,
}


def kind_of(path: Path) -> str:
    """`text` for any ending that is not another format's."""
    name = path.name
    if path.suffix.lower() == ".zip":
        with _only_member(path) as member:
            name = member.name
    elif path.suffix.lower() in _OPENERS:
        name = path.stem
    if name.lower().endswith((".tar", ".tgz")):
        raise InputError(f"{path} is a tar archive. Unpack it, and name the file to read.")
    return next((kind for kind, ends in _KINDS.items() if name.lower().endswith(ends)), "text")


def open_bytes(path: Path) -> IO[bytes]:
    opener = _OPENERS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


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
        with open_bytes(path) as file:
            start = file.read(16)
        for signature, what in _SIGNATURES.items():
            if start.startswith(signature):
                raise InputError(f"{path} is not text but {what}.") from error
        raise InputError(
            f"{path} is not {encoding} text ({error}). Set `encoding` beside its `path`, for "
            "example to cp1252 or utf-16."
        ) from error
    except (*failures, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
