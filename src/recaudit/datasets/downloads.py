"""Getting a built-in dataset's files out of its published archive."""

import hashlib
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import IO, Any

from recaudit.core.files import atomic
from recaudit.datasets.archives import Archive
from recaudit.errors import InputError

PAUSES = (5.0, 20.0, 60.0)  # seconds before each further try
_LONGEST_PAUSE = 900
_TIMEOUT_SECONDS = 30


def fetch(archive: Archive, folder: Path, targets: Mapping[str, Path]) -> None:
    """Write each member named in `targets`. A file already in `folder` is never changed."""
    if archive.url is None:
        _copy_from_recbole(archive, folder, targets)
        return
    path = folder / archive.file
    by_hand = path.exists()
    if not by_hand:
        _download(archive, folder)
    try:
        if by_hand:
            _verify(path, archive.file, archive)
        _extract(path, archive, targets)
    except (InputError, zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        if not by_hand:
            path.unlink()
        origin = path if by_hand else archive.url
        raise InputError(f"{origin} cannot be used: {error}. {_advice(archive, folder)}") from error


def _advice(archive: Archive, folder: Path) -> str:
    unpacked = ", or ".join(
        f"{layout.interactions.path} and {layout.users.path}" for layout in archive.layouts
    )
    packed = (
        f"Save {archive.url} as {folder.absolute() / archive.file}, or put"
        if archive.url
        else "Put"
    )
    return f"{packed} {unpacked} in {folder.absolute()}, then run again."


def _copy_from_recbole(archive: Archive, folder: Path, targets: Mapping[str, Path]) -> None:
    spec = find_spec("recbole")  # importing it would load torch
    if spec is None or spec.origin is None:
        raise InputError(
            f"{archive.file} comes with the recbole package, which is not installed. "
            + _advice(archive, folder)
        )
    for name, target in targets.items():
        with atomic(target) as scratch:
            shutil.copyfile(
                Path(spec.origin).parent / "dataset_example" / archive.file / name, scratch
            )


def _download(archive: Archive, folder: Path) -> None:
    # Imported here, so that the offline dataset does not pay for them.
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(
        progressbar=True,
        chunk_size=1 << 18,
        timeout=_TIMEOUT_SECONDS,
        headers={
            "User-Agent": "recaudit (research tool; dataset download)"
        },  # some refuse `requests`'
    )
    checksum = archive.checksums.get(archive.file)
    for tries, pause in enumerate([*PAUSES, None], start=1):
        try:
            pooch.retrieve(archive.url, checksum, archive.file, folder, downloader=downloader)
            return
        except (requests.RequestException, ValueError) as error:
            cause = "its checksum is not the published one" if type(error) is ValueError else error
            wait = _pause_after(getattr(error, "response", None), pause)
            if wait is None:
                raise InputError(
                    f"cannot download {archive.url} ({tries} tries): {cause}.\n"
                    + _advice(archive, folder)
                ) from error
            print(f"{archive.url}: {cause}; trying again in {wait:.0f} s", flush=True)
            time.sleep(wait)


def _pause_after(response: Any, pause: float | None) -> float | None:
    """Seconds until the next try, or None if there should be none."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    if pause is None or response is None:
        return pause
    if response.status_code in (401, 404, 410):
        return None
    with suppress(InvalidHeader):
        pause = max(pause, Retry().parse_retry_after(response.headers.get("Retry-After", "0")))
    return pause if pause <= _LONGEST_PAUSE else None


def _verify(path: Path, name: str, archive: Archive) -> None:
    if name in archive.checksums:
        algorithm, expected = archive.checksums[name].split(":")
        with path.open("rb") as file:
            actual = hashlib.file_digest(file, algorithm).hexdigest()
        if actual != expected:
            raise InputError(f"the {algorithm} checksum of {name} is {actual}, not {expected}")


def _extract(path: Path, archive: Archive, targets: Mapping[str, Path]) -> None:
    wanted = dict(targets)
    with ExitStack() as unfinished:  # no file appears until all are verified
        for name, member in _members(path):
            if name in wanted:
                scratch = unfinished.enter_context(atomic(wanted.pop(name)))
                with scratch.open("wb") as file:
                    shutil.copyfileobj(member, file)
                _verify(scratch, name, archive)
        if wanted:
            raise InputError(f"it holds no {' and no '.join(wanted)}")


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Each file's bare name and content. The archive's own paths are never written to."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as content:
                    yield PurePosixPath(name).name, content
    else:
        with tarfile.open(path, "r:gz") as tarred:
            for member in tarred:
                if member.isfile() and (stream := tarred.extractfile(member)):
                    yield PurePosixPath(member.name).name, stream
