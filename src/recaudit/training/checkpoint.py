"""The state of an unfinished run, on disk."""

import time
import zipfile
from pathlib import Path
from typing import Any

import torch

from recaudit.core.files import atomic

SECONDS_BETWEEN_SAVES = 55.0
_LARGEST_SHARE = 0.02  # of a run's time that saving may take


class Checkpoint:
    """`fingerprint` stands for everything that the run depends on; no other run's state is read."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self.fingerprint = path, fingerprint
        self._saved, self._saving_took = time.monotonic(), 0.0

    def load(self, device: torch.device) -> dict[str, Any] | None:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if archive.testzip():  # torch does not check the sums that it writes
                    return None
            saved = torch.load(self.path, map_location=device, weights_only=True)
            return saved["state"] if saved["fingerprint"] == self.fingerprint else None
        except Exception:  # whatever makes it unreadable, starting again is right
            return None

    def is_due(self, epoch_seconds: float) -> bool:
        """Whether another such epoch would put too much work at risk."""
        unsaved = time.monotonic() - self._saved
        affordable = self._saving_took <= _LARGEST_SHARE * unsaved
        return affordable and unsaved + epoch_seconds >= SECONDS_BETWEEN_SAVES

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        with atomic(self.path) as scratch, scratch.open("wb") as file:
            torch.save({"fingerprint": self.fingerprint, "state": state}, file)
        self._saved = time.monotonic()
        self._saving_took = self._saved - started
