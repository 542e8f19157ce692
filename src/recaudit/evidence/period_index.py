"""Which periods are stored, and which of them are news."""

from dataclasses import asdict, dataclass, field
from datetime import date

from recaudit.datasets.periods import MOST_PERIODS, Calendar, Extent
from recaudit.errors import InputError
from recaudit.evidence.history import Period, Revision
from recaudit.evidence.shelf import Shelf


@dataclass
class Stored:
    span: Extent
    digest: str
    version: int = 0  # rises each time that its table is written
    notes: list[tuple[str, str, int]] = field(default_factory=list)
    revised: Revision | None = None
    refused_rows: bool = False  # did rows come for it after part of its log had expired?


class PeriodIndex:
    def __init__(self, shelf: Shelf, calendar: Calendar) -> None:
        self._shelf, self._calendar = shelf, calendar
        self.stored = {
            date.fromisoformat(start): Stored(**one | {"span": Extent(*one["span"])})
            for start, one in shelf.index.get("periods", {}).items()
        }
        self._was_finished = set(self._finished())
        self._revised: list[date] = []

    def check_count(self, periods: int) -> None:
        if periods > MOST_PERIODS:
            raise InputError(
                f"period: there are over {MOST_PERIODS:,} {self._calendar.length}s of data"
            )

    def key_of(self, start: date) -> str:
        return f"{start} {self.stored[start].digest} {self.stored[start].version}"

    def has_expired(self, start: date, now: Extent, lost_a_part: bool, is_earliest: bool) -> bool:
        """Is what the log now has of this period only a remnant, and no restatement?"""
        stored = self.stored[start].span
        later = (lost_a_part or is_earliest) and self._calendar.starts_later(start, now, stored)
        return later or (lost_a_part and now.rows < stored.rows / 2)

    def record(
        self, start: date, span: Extent, digest: str, *, differs: bool, notes: list | None = None
    ) -> None:
        earlier = self.stored.get(start)
        revised = earlier.revised if earlier else None
        is_late = not earlier and any(start < one for one in self._was_finished)
        if is_late or (differs and start in self._was_finished):
            revised = "late" if is_late else "restated"
            self._revised.append(start)
        version = earlier.version + 1 if earlier else 0
        self.stored[start] = Stored(span, digest, version, notes or [], revised)

    def _finished(self) -> list[date]:
        spans = sorted((start, one.span) for start, one in self.stored.items())
        done = spans if spans and self._calendar.is_finished(spans) else spans[:-1]
        return [start for start, _ in done]

    def save(self) -> None:
        """A run that finds nothing new repeats the last news. A first run's is its latest
        period."""
        finished, index = self._finished(), self._shelf.index
        fresh = [start for start in finished if start not in self._was_finished]
        if fresh or self._revised:
            news = [*fresh, *self._revised] if self._was_finished else []
            index["news"] = sorted(set(map(str, [*news, *finished[-1:]])))
            index["told"] = index.get("alerts", [])
        index["periods"] = {str(start): asdict(one) for start, one in sorted(self.stored.items())}
        self._shelf.save()

    @property
    def told(self) -> list[str]:
        """The alerts that stood before the latest news. A restated period does not repeat them."""
        return list(self._shelf.index.get("told", []))

    def remember(self, alerts: list[str]) -> None:
        self._shelf.index["alerts"] = alerts
        self._shelf.save()

    @property
    def periods(self) -> list[Period]:
        if not self.stored:
            raise InputError("period: no row has a time")
        finished, news = self._finished(), self._shelf.index.get("news", [])
        return [
            Period(start, one.span.rows, start in finished, one.revised, str(start) in news)
            for start, one in sorted(self.stored.items())
        ]
