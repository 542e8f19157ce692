"""Where a dataset is published, and how its files are laid out."""

from dataclasses import dataclass

from recaudit.datasets.settings import InteractionsFile, ItemFile, UserFile


@dataclass(frozen=True)
class Layout:
    interactions: InteractionsFile
    users: UserFile
    items: ItemFile | None = None


@dataclass(frozen=True)
class Archive:
    url: str | None  # None: the files ship in the recbole package
    file: str
    checksums: dict[str, str]  # of the archive or its members, by file name
    layouts: tuple[Layout, ...]  # the archive's own, then others that may be put in by hand
