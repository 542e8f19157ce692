"""Download and unpack a built-in dataset."""

from pathlib import Path

from recaudit.datasets.archives import Archive
from recaudit.datasets.downloads import fetch


def run(
    *, archive: Archive, folder: Path, interactions: Path, users: Path, item_file: Path
) -> None:
    layout = archive.layouts[0]
    targets = {layout.interactions.path.name: interactions, layout.users.path.name: users}
    fetch(archive, folder, targets | ({layout.items.path.name: item_file} if layout.items else {}))
    item_file.touch()
