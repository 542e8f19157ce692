"""A line of progress now and then, fit for a terminal that several jobs share and for a log."""

import sys
import time

from recaudit.core.record import Record
from recaudit.training.loop import Epoch, best_epoch

_SECONDS_BETWEEN_LINES = 10.0


class Progress:
    def __init__(self, label: str) -> None:
        self.label = label
        self._last = time.monotonic()

    def trained(self, history: list[Epoch]) -> None:
        now, best = history[-1], best_epoch(history)
        text = f"epoch {now.epoch}, loss {now.loss:.4g}"
        if best.valid_ndcg is not None:
            text += f", best validation NDCG@10 {best.valid_ndcg:.4f} in epoch {best.epoch}"
        self._now_and_then(text)

    def ranked(self, done: int, users: int) -> None:
        self._now_and_then(f"ranked {done:,} of {users:,} users")

    def finished(self, record: Record) -> None:
        text = f"done in {record.seconds:.0f} s on {record.device}"
        if health := record.health:
            text += f", validation NDCG@10 {health.valid_ndcg:.4f}"
            if health.stopped != "closed form":
                text += f" in epoch {health.best_epoch} of {health.epochs}"
        self._print(text)

    def _now_and_then(self, text: str) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._print(text)

    def _print(self, text: str) -> None:
        self._last = time.monotonic()
        print(f"{self.label}: {text}", file=sys.stderr, flush=True)
