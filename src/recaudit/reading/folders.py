"""The files that a path, a folder or a glob names."""

import glob
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from recaudit.errors import InputError

_ADDRESS = re.compile(r"([a-z][a-z0-9+]+):/+(.*)", re.IGNORECASE)  # `Path` drops a slash
_COPY_COMMANDS = {
    "s3|s3a|s3n": "aws s3 sync s3://{} export/",
    "gs|gcs": "gcloud storage rsync --recursive gs://{} export/",
    "az|abfss?|wasbs?": "azcopy copy --recursive URL export/",
    "hdfs": "hdfs dfs -get hdfs://{} export/",
    "dbfs": "databricks fs cp --recursive dbfs:/{} export/",
    "https?|ftp": "curl --location --remote-name URL",
}


def refuse_address(path: Path) -> None:
    """By its text alone: nothing is contacted."""
    found = _ADDRESS.fullmatch(path.as_posix())
    if not found or Path(path.parts[0]).exists():
        return
    scheme, rest = found[1].lower(), found[2]
    if scheme == "file":
        raise InputError(f"`path` takes no `file://`. Write /{rest}")
    rest = rest.rpartition("@")[2].partition("?")[0]  # either may hold a secret
    commands = (line for schemes, line in _COPY_COMMANDS.items() if re.fullmatch(schemes, scheme))
    command = next(commands, None)
    advice = f"Copy it here with `{command.format(rest)}`" if command else "Export it as Parquet"
    raise InputError(
        f"{scheme}://{rest} is a remote address, and only local files are read. {advice}, and name "
        "the copy in `path`."
    )


def root_of(path: Path) -> Path:
    """The deepest folder of a path or glob."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def files_under(path: Path) -> Iterator[Path]:
    """Links are followed, and a folder that two names lead to is listed once.

    Names that start with `_` or `.`, such as `_SUCCESS` and `.crc` files, hold no rows.
    """
    waiting = [path] if path.exists() or path.is_symlink() else _matches(path)
    resolved = cache(Path.resolve)
    links: list[Path] = []  # come last, so that a file keeps the name of its own partition
    seen: set[Path] = set()
    while waiting or links:
        one = (waiting or links).pop()
        _refuse_dangling(one)
        # Caches link equal files to one copy, so a file's own link makes it no duplicate by itself.
        place = one.resolve() if one.is_dir() else resolved(one.parent) / one.name
        if place in seen or (one.is_symlink() and one.resolve() in seen):
            continue
        seen.add(place)
        if one.is_file():
            yield one
        elif one.is_dir():
            for inner in _listing(one):
                (links if inner.is_symlink() else waiting).append(inner)


def _matches(pattern: Path) -> list[Path]:
    """Those that lie behind no link come last, as the list is taken from its end."""
    root = root_of(pattern)

    def visible(one: Path) -> list[str]:
        found = glob.iglob(str(one.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        return [name for name in found if not any(map(_is_hidden, name.split(os.sep)))]  # noqa: PTH206

    @cache
    def is_linked(folder: Path) -> bool:
        return folder.resolve() != root.resolve() / folder.relative_to(root)

    for folders in pattern.parents[: len(pattern.parts) - len(root.parts) - 1]:
        for name in visible(folders):  # a glob passes over a folder that it cannot enter
            _refuse_dangling(root / name)
    paths = [root / name for name in sorted(visible(pattern), reverse=True)]
    return sorted(paths, key=lambda one: not (one.is_symlink() or is_linked(one.parent)))


def _refuse_dangling(path: Path) -> None:
    if not path.exists() and path.is_symlink():
        raise InputError(f"{path} is a link to {path.readlink()}, which is not there")


def _listing(folder: Path) -> list[Path]:
    try:
        return sorted((one for one in folder.iterdir() if not _is_hidden(one.name)), reverse=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error}") from error


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", ".")) and "=" not in name and name != ".."
