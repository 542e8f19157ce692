"""Frames that are put aside, so that a table need not fit in memory."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

_LENGTH_BYTES = 8


def append_frame(file: IO[bytes], frame: pl.DataFrame) -> None:
    content = frame.write_ipc(None, compression="lz4").getbuffer()
    file.write(len(content).to_bytes(_LENGTH_BYTES))
    file.write(content)


def frames_in(file: IO[bytes]) -> Iterator[pl.DataFrame]:
    file.seek(0)
    while length := file.read(_LENGTH_BYTES):
        yield pl.read_ipc(file.read(int.from_bytes(length)))


class Spool:
    """In memory, or in a file in `folder` that has no name and so cannot be left behind."""

    def __init__(self, folder: Path | None = None) -> None:
        self._frames: list[pl.DataFrame] = []
        self._file = None
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def add(self, frame: pl.DataFrame) -> None:
        if self._file:
            self._file.seek(0, os.SEEK_END)
            append_frame(self._file, frame)
        else:
            self._frames.append(frame)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return frames_in(self._file) if self._file else iter(self._frames)

    def drain(self) -> Iterator[pl.DataFrame]:
        """The last pass, which frees the frames."""
        if self._file:
            with self._file:
                yield from self
        while self._frames:
            yield self._frames.pop(0)
