"""Finding the GPUs and sharing them out, without importing torch."""

import fcntl
import os
import socket
import subprocess
import time
from importlib import metadata
from pathlib import Path

from recaudit.errors import InputError


def cards_for(device: str) -> list[str]:
    """The cards that `device` allows, as `CUDA_VISIBLE_DEVICES` names them."""
    if device == "cpu":
        return []
    cards = _visible_cards()
    _, _, index = device.partition(":")
    return cards[int(index) : int(index) + 1] if index else cards


def require_card(device: str) -> None:
    if device.startswith("cuda") and not cards_for(device):
        raise InputError(
            f"device: {device} was asked for, but this machine offers {len(_visible_cards())} "
            "CUDA devices. Check `nvidia-smi`, CUDA_VISIBLE_DEVICES and that torch is a CUDA "
            "build, or set `device: auto`."
        )


def confine(device: str, jobs_per_card: int, folder: str) -> None:
    """Let this process see only the one card that it has claimed."""
    if cards := cards_for(device):
        os.environ["CUDA_VISIBLE_DEVICES"] = claim(cards, jobs_per_card, Path(folder))


def claim(cards: list[str], jobs_per_card: int, folder: Path) -> str:
    """Take a place on the least busy card, and hold it until this process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        for place in range(jobs_per_card):
            for card in cards:
                name = f"{socket.gethostname()}-{card.replace('/', '-')}-{place}"
                lock = os.open(folder / name, os.O_CREAT | os.O_RDWR)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    os.close(lock)
                else:
                    return card
        time.sleep(1)


def _visible_cards() -> list[str]:
    try:
        if metadata.version("torch").endswith("+cpu"):
            return []
        query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
        present = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()
    except (metadata.PackageNotFoundError, OSError, subprocess.CalledProcessError):
        return []
    if "CUDA_VISIBLE_DEVICES" not in os.environ:
        return present
    cards = []
    for card in map(str.strip, os.environ["CUDA_VISIBLE_DEVICES"].split(",")):
        in_range = card.isdigit() and int(card) < len(present)
        if not (in_range or card.startswith(("GPU-", "MIG-"))):
            break  # CUDA ignores everything from the first entry that names no card
        cards.append(card)
    return cards
