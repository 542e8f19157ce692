"""`results/replaced/`, which takes what a run replaces and could not make again.

Each folder in it is named for a day, and mirrors the working folder.
"""

import filecmp
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from recaudit.core.files import atomic

FOLDER = Path("results/replaced")
Listing = set[tuple[Path, int]]


def move_aside(files: Sequence[str]) -> None:
    for file, place in _places(files).items():
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, place)


@contextmanager
def copied_if_changed(files: Sequence[str]) -> Iterator[None]:
    """Keep a copy of all these files, unless the block leaves every one as it was."""
    places = _places(files)
    for file, place in places.items():
        with atomic(place) as scratch:
            shutil.copy2(file, scratch)
    try:
        yield
    finally:
        if all(_same(file, place) for file, place in places.items()):
            for place in places.values():
                place.unlink()


def listing() -> Listing:
    return {(path, path.lstat().st_ctime_ns) for path in FOLDER.rglob("*") if not path.is_dir()}


def added_since(before: Listing) -> dict[Path, list[Path]]:
    """The new files of each day's folder, by the paths that they had."""
    added = defaultdict(list)
    for path, _ in sorted(listing() - before):
        day, *former = path.relative_to(FOLDER).parts
        added[FOLDER / day].append(Path(*former))
    return added


def remove_empty_folders() -> None:
    for folder, _, _ in os.walk(FOLDER, topdown=False):
        with suppress(OSError):
            Path(folder).rmdir()


def _places(files: Sequence[str]) -> dict[str, Path]:
    """In today's first folder where they would replace nothing but copies of themselves."""
    today = date.today().isoformat()
    taken = len(list(FOLDER.glob(f"{today}*")))
    for name in [today, *(f"{today}-{number}" for number in range(2, taken + 2))]:
        places = {file: FOLDER / name / file for file in files}
        if all(not os.path.lexists(place) or _same(file, place) for file, place in places.items()):
            break
    return places


def _same(file: str, place: Path) -> bool:
    filecmp.clear_cache()
    return Path(file).is_file() and place.is_file() and filecmp.cmp(file, place, shallow=False)
