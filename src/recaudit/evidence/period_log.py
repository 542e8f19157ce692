"""Bringing the stored periods up to date with a log, of which only the new parts are read."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from recaudit.datasets.outcome_rows import OutcomeRows
from recaudit.datasets.outcomes import Log
from recaudit.datasets.periods import Extent
from recaudit.datasets.user_index import UserIndex
from recaudit.errors import InputError
from recaudit.evidence.outcomes import OutcomeSources
from recaudit.evidence.period_index import PeriodIndex, Stored
from recaudit.evidence.period_tables import Note, PeriodTables, pooled, tabulated
from recaudit.evidence.shelf import Shelf
from recaudit.reading.times import are_real

_PENDING, _POOLED_AT_ONCE = "pending-", 4


@dataclass
class _Arrival:
    """A period's rows, which wait on the shelf until all parts are read."""

    span: Extent
    digest: int = 0
    blocks: list[str] = field(default_factory=list)


class PeriodLog:
    def __init__(self, sources: OutcomeSources, shelf: Shelf) -> None:
        self.sources, self.shelf, self.calendar = sources, shelf, sources.setup.calendar
        self.index = PeriodIndex(shelf, self.calendar)
        self._arrivals: dict[date, _Arrival] = {}

    def update(self, checksums: Mapping[str, str | None]) -> None:
        """`checksums` are those of the log's parts as they now are."""
        kept = self.shelf.index
        settings = repr((sorted(asdict(self.sources.table).items()), self.sources.asked))
        settings = hashlib.sha256(settings.encode()).hexdigest()
        before: dict[str, dict[str, Any]] = kept.get("parts", {})
        same_settings = kept.get("settings") == settings
        lost = {start for start in self.index.stored if not self.shelf.has(str(start))}
        parts = {
            path: part
            for path, part in before.items()
            if same_settings and checksums.get(path) == part["checksum"]
            if lost.isdisjoint(map(date.fromisoformat, part["periods"]))
        }
        self.shelf.clear(_PENDING)
        if changed := checksums.keys() - parts.keys():
            source = self._read(changed, None, parts)
            for path in changed:
                parts.setdefault(path, {"periods": [], "unusable": 0})["checksum"] = checksums[path]
            touched = set(map(str, self._arrivals))
            touched |= {
                start for path in changed & before.keys() for start in before[path]["periods"]
            }
            sharing = {
                path for path in parts.keys() - changed if touched & {*parts[path]["periods"]}
            }
            if sharing:
                self._read(sharing, set(map(date.fromisoformat, touched)), {})
            gone = {
                start
                for path in before.keys() - checksums.keys()
                for start in before[path]["periods"]
            }
            earliest = min(
                (start for part in parts.values() for start in part["periods"]), default=""
            )
            for start, arrival in sorted(self._arrivals.items()):
                stored, name = None if start in lost else self.index.stored.get(start), str(start)
                if stored and self.index.has_expired(
                    start, arrival.span, name in gone, name == earliest
                ):
                    is_new = any(name in parts[path]["periods"] for path in changed - before.keys())
                    stored.refused_rows = is_new
                elif not (stored and same_settings and stored.digest == str(arrival.digest)):
                    self._store(start, arrival, source, stored if same_settings else None)
            self.shelf.clear(_PENDING)
        for start in lost - self._arrivals.keys():
            del self.index.stored[start]
        kept.update(parts=parts, settings=settings)
        self.index.save()

    def _read(
        self, paths: Collection[str], wanted: set[date] | None, parts: dict[str, dict[str, Any]]
    ) -> OutcomeRows:
        """Sort these parts' rows into periods, and note in `parts` which each has."""
        source, skipped = self.sources.rows(set(map(Path, paths))), 0
        for block in source.blocks():
            times, reader = block["time"].to_numpy(), source.reader
            if not are_real(times) and not block["time"].is_nan().all():
                raise InputError(
                    f"{reader.place(block['line'][0])}: `period` needs dates or times since 1970 "
                    "in "
                    f"{source.table.time!r}. If these are dates, set `time_format`."
                )
            starts = self.calendar.starts(times)
            part = parts.setdefault(
                str(reader.file_of(block["line"][0])), {"periods": [], "unusable": 0}
            )
            part["unusable"] += starts.null_count() + reader.skipped.total() - skipped
            skipped = reader.skipped.total()
            part["rows"] = part.get("rows", 0) + block.height
            dated = block.with_columns(period=starts).drop_nulls("period")
            by_period: Any = dated.partition_by("period", as_dict=True, include_key=False)
            part["periods"] = sorted({*part["periods"], *(str(start) for (start,) in by_period)})
            for (start,), rows in by_period.items():
                if wanted is None or start in wanted:
                    self._add(start, rows)
        return source

    def _add(self, start: date, rows: pl.DataFrame) -> None:
        times = rows["time"].to_numpy()
        span = Extent(rows.height, float(times.min()), float(times.max()))
        arrival = self._arrivals.setdefault(start, _Arrival(span._replace(rows=0)))
        self.index.check_count(len(self._arrivals))
        arrival.span = arrival.span.joined(span)
        arrival.digest += int(rows.drop("line").hash_rows().to_numpy().sum())
        arrival.digest %= 1 << 64
        arrival.blocks.append(name := f"{_PENDING}{start}-{len(arrival.blocks)}")
        self.shelf.put(name, rows)

    def _store(
        self, start: date, arrival: _Arrival, source: OutcomeRows, earlier: Stored | None
    ) -> None:
        def blocks() -> Iterator[pl.DataFrame]:
            return (source.completed(self.shelf.get(name)) for name in arrival.blocks)

        ids = (block["user"] for block in blocks())
        log = Log(source, blocks, UserIndex(ids, source.table.ids, as_names=True), is_whole=False)
        tables, notes = tabulated(self.sources, log, checked=start == max(self._arrivals))
        numbers = pl.col("user_id", "rows", "^(sum|count) .*$")
        differs = earlier is not None and not (
            self.shelf.get(str(start)).select(numbers).with_columns(pl.col(pl.Float64).round(6))
        ).equals(tables.users.select(numbers).with_columns(pl.col(pl.Float64).round(6)))
        self._put(str(start), tables)
        digest = str(arrival.digest)
        self.index.record(start, arrival.span, digest, differs=differs, notes=notes)

    def tables(self, name: str) -> PeriodTables:
        return PeriodTables(self.shelf.get(name), self.shelf.get(f"{name}-contexts"))

    def _put(self, name: str, tables: PeriodTables) -> None:
        self.shelf.put(f"{name}-contexts", tables.contexts)
        self.shelf.put(name, tables.users)

    def pooled(self, starts: list[date]) -> PeriodTables:
        """Those periods together. The last sum is kept, and usually lacks only the newest."""
        keys = [self.index.key_of(start) for start in starts]
        done = self.shelf.index.get("pooled", [])
        done = done if keys[: len(done)] == done and self.shelf.has("pooled") else []
        if len(starts) == 1:
            return self.tables(str(starts[0]))
        found = [self.tables("pooled")] if done else []
        for at in range(len(done), len(starts), _POOLED_AT_ONCE):
            more = (self.tables(str(start)) for start in starts[at : at + _POOLED_AT_ONCE])
            found = [pooled([*found, *more])]
        if done != keys:
            self._note_pooled([])  # if this is interrupted, no half-written sum is trusted
            self._put("pooled", found[0])
            self._note_pooled(keys)
        return found[0]

    def _note_pooled(self, keys: list[str]) -> None:
        self.shelf.index["pooled"] = keys
        self.shelf.save()

    def notes(self, starts: list[date]) -> list[Note]:
        totals: dict[tuple[str, str], int] = {}
        unusable = sum(part["unusable"] for part in self.shelf.index["parts"].values())
        every = [("filtered", "no time, or a malformed line", unusable)]
        for start, stored in self.index.stored.items():
            every += stored.notes if start in starts else []
            if stored.refused_rows:
                why = (
                    f"kept as stored for {start}: newer rows are ignored, as part of its log is "
                    "gone"
                )
                every.append(("warning", why, stored.span.rows))
        for stage, reason, rows in every:
            totals[stage, reason] = totals.get((stage, reason), 0) + rows
        return [(*key, rows) for key, rows in totals.items() if rows]
