"""Finding the GPUs that torch can use and sharing them out, without importing torch."""

import fcntl
import json
import os
import socket
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

from recaudit.core.files import atomic
from recaudit.core.fingerprint import PACKAGE, short_hash
from recaudit.errors import InputError

LONGEST_WAIT_HOURS = 72
_ANSWER_SECONDS = 300  # a card whose driver has hung never answers
_PROBE = f"""
import json, sys
sys.path.insert(0, {str(PACKAGE.parent)!r})
from recaudit.training.cuda import obstacle
print(json.dumps(obstacle(0)))
"""


def cards_for(device: str, cache: Path) -> list[str]:
    """The usable cards that `device` allows, as `CUDA_VISIBLE_DEVICES` names them."""
    if device == "cpu":
        return []
    present = _present()
    visible = _visible(list(present))
    index = device.partition(":")[2]
    allowed = visible[int(index) : int(index) + 1] if index else visible
    obstacles = {card: _obstacle(card, present, cache) for card in allowed}
    usable = [card for card in allowed if not obstacles[card]]
    if not usable and device != "auto":
        cause = next(iter(obstacles.values()), "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
        raise InputError(
            f"device: {device} was asked for, and this machine offers {len(visible)} CUDA "
            f"devices. {cause} Or set `device: auto`."
        )
    for card in sorted(set(allowed) - set(usable)):
        print(f"warning: GPU {card} is not used. {obstacles[card]}", file=sys.stderr)
    return usable


def confine(cards: list[str], jobs_per_card: int, folder: str) -> None:
    """Let this process see only the one card that it has claimed."""
    os.environ["CUDA_VISIBLE_DEVICES"] = claim(cards, jobs_per_card, Path(folder))


def claim(cards: list[str], jobs_per_card: int, folder: Path) -> str:
    """Take a place on the least busy card, and hold it until this process ends, however it ends."""
    folder.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + 3600 * LONGEST_WAIT_HOURS
    while time.monotonic() < deadline:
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
    raise TimeoutError(
        f"other jobs of this folder have held every GPU for {LONGEST_WAIT_HOURS} hours"
    )


def _present() -> dict[str, str]:
    """Each card's driver version, by its UUID."""
    query = ["nvidia-smi", "--query-gpu=uuid,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(
            query, capture_output=True, text=True, check=True, timeout=_ANSWER_SECONDS
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return {}
    return {line.partition(",")[0]: line.partition(",")[2] for line in lines.splitlines()}


def _obstacle(card: str, present: dict[str, str], cache: Path) -> str | None:
    """Why torch cannot use this card. Asking takes seconds, so a yes is remembered."""
    try:
        build = metadata.distribution("torch").read_text("RECORD")
    except metadata.PackageNotFoundError:  # jobs have their own environment, and ask for themselves
        return None
    note = cache / short_hash(repr((card, present, build)).encode())
    if note.exists():
        return None
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": card}
    probe = [sys.executable, "-P", "-c", _PROBE]
    try:
        done = subprocess.run(
            probe, env=environment, capture_output=True, text=True, timeout=_ANSWER_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"It did not answer torch within {_ANSWER_SECONDS} seconds."
    if done.returncode:
        return f"torch fails on it: {done.stderr.strip().splitlines()[-1:]}"
    if not (found := json.loads(done.stdout.splitlines()[-1])):
        with atomic(note) as scratch:
            scratch.touch()
    return found or None


def _visible(present: list[str]) -> list[str]:
    if not present:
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
