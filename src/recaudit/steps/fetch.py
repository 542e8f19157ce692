"""Download and unpack a built-in dataset."""

from pathlib import Path

from recaudit.datasets.catalogue import ARCHIVES
from recaudit.datasets.fetching import fetch


def run(*, archive: str, folder: Path, interactions: Path, users: Path) -> None:
    layout = ARCHIVES[archive].layouts[0]
    targets = {layout.interactions.path.name: interactions, layout.users.path.name: users}
    fetch(ARCHIVES[archive], folder, targets)
