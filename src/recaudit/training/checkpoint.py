"""The state of an unfinished run, on disk."""

import time
from pathlib import Path
from typing import Any

import torch

from recaudit.files import atomic

SECONDS_BETWEEN_SAVES = 5.0


class Checkpoint:
    """`fingerprint` stands for everything that the run depends on; no other run's state is read."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self.fingerprint = path, fingerprint
        self._next_save = time.monotonic() + SECONDS_BETWEEN_SAVES

    def load(self, device: torch.device) -> dict[str, Any] | None:
        try:
            saved = torch.load(self.path, map_location=device, weights_only=True)
            return saved["state"] if saved["fingerprint"] == self.fingerprint else None
        except Exception:  # whatever makes it unreadable, starting again is right
            return None

    def is_due(self) -> bool:
        """Saves are spaced so that they take under 5% of the run."""
        return time.monotonic() >= self._next_save

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        with atomic(self.path) as scratch, scratch.open("wb") as file:
            torch.save({"fingerprint": self.fingerprint, "state": state}, file)
        now = time.monotonic()
        self._next_save = now + max(SECONDS_BETWEEN_SAVES, 20 * (now - started))
