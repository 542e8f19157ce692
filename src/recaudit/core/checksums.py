"""What files hold, whatever their times say."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from recaudit.core.files import atomic

_REMEMBERED_BYTES = 1 << 22
_SETTLED_NANOSECONDS = 2 * 10**9  # a younger file could change again within one tick of its clock


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_checksum(path: Path, cache: Path) -> str:
    """A large file is read again only if its inode has changed, which `mv` and `cp -p` do."""
    stat = path.stat()
    if stat.st_size < _REMEMBERED_BYTES:
        return checksum(path)
    stamp = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} "
    note = cache / hashlib.sha256(bytes(path)).hexdigest()
    with suppress(OSError, ValueError):
        if (known := note.read_text()).startswith(stamp):
            return known.removeprefix(stamp)
    settled = time.time_ns() - stat.st_ctime_ns > _SETTLED_NANOSECONDS
    found = checksum(path)
    if settled:
        with suppress(OSError), atomic(note) as scratch:
            scratch.write_text(stamp + found)
    return found
