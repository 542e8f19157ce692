"""Each group's gap period by period, with an alert where it opens, widens or closes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.gap_series import GapSeries, series_of
from recaudit.analyses.period_sums import SEGMENTS_SHARE
from recaudit.evidence.history import look_share
from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import Mean, Relative, Summary
from recaudit.findings.results import Results
from recaudit.groups.group import Group
from recaudit.groups.groupings import IDENTITY
from recaudit.statistics.arrays import Columns, Floats, tabulate
from recaudit.statistics.trends import Alerts, Series, Spread, alerts

_ONE_EVENT = 4  # periods within which a subgroup's alert only repeats its group's
_FIGURES = ("gap", "relative_gap", "recent_gap", "recent_relative_gap")
_SCHEMA: dict[str, Any] = (
    {"metric": pl.String, "basis": pl.String, **IDENTITY, "period": pl.Date}
    | {"finished": pl.Boolean, "revised": pl.String, "users": pl.Int64, "others": pl.Int64}
    | {"mean": pl.Float64, "others_mean": pl.Float64}
    | {f"{name}{end}": pl.Float64 for name in _FIGURES for end in ("", "_low", "_high")}
    | {"earlier_relative_gap": pl.Float64, "alert": pl.String, "since": pl.Date}
    | {"standing": pl.Boolean, "_grain": pl.Float64, "_news": pl.Boolean}
)
_ALERT = pl.concat_str("metric", "grouping", "group", "period", "alert", separator="\t")


def trend(observed: Observations, _: float) -> pl.DataFrame:
    told = list(observed.history.told) if observed.history else []
    is_new = pl.col("_news") & ~_ALERT.is_in(told).fill_null(False)
    return observed.shared(_table).with_columns(_news=is_new)


def alerts_in(observed: Observations) -> list[str]:
    """A name for each alert, in any period."""
    return observed.shared(_table).select(_ALERT.drop_nulls()).to_series().to_list()


def _table(observed: Observations) -> pl.DataFrame:
    every = observed.shared(series_of)
    tables = (_rows(observed, one, len(every)) for one in every.values())
    return pl.concat([pl.DataFrame(schema=_SCHEMA), *tables])


def _rows(observed: Observations, gaps: GapSeries, metrics: int) -> pl.DataFrame:
    periods, measure = gaps.history.periods, observed.measures[gaps.metric]
    columns: Columns = {name: gaps.column(name) for name in ("users", "others", "_grain")}
    columns |= {"mean": gaps.means[0], "others_mean": gaps.means[1]}
    for name, spread in zip(_FIGURES, gaps.gaps, strict=False):
        columns |= _with_interval(name, spread)
    found = _alert_columns(observed, gaps, measure.sign, metrics) if gaps.finished else {}
    for name, column in found.items():
        blank = np.full_like(
            column[:1],
            np.nan if column.dtype == float else None,
            shape=(len(periods) - len(column), column.shape[1]),
        )
        columns[name] = np.concatenate([column, blank])
    described = pl.DataFrame(
        [(one.start, one.finished, one.revised, one.is_news) for one in periods],
        {name: _SCHEMA[name] for name in ("period", "finished", "revised", "_news")},
        orient="row",
    )
    table = tabulate([gaps.labels, described], columns).filter(pl.col("users") > 0)
    absent = dict.fromkeys(_SCHEMA.keys() - table.columns)
    table = table.with_columns(
        **absent | {"metric": pl.lit(gaps.metric), "basis": pl.lit(measure.basis)}
    )
    table = table.with_columns(pl.col("since").cast(pl.String).str.to_date("%Y-%m-%d"))
    return table.select(*_SCHEMA).cast(pl.Schema(_SCHEMA))


def _with_interval(name: str, spread: Spread) -> Columns:
    low, high = spread.interval()
    return {name: spread.value, f"{name}_low": low, f"{name}_high": high}


def _alert_columns(observed: Observations, gaps: GapSeries, sign: float, metrics: int) -> Columns:
    settings, count = observed.setup.audit, gaps.finished
    absolute, relative = gaps.of_finished(sign)
    tested = np.maximum((absolute.periods.users > 0).sum(axis=1), 1) * metrics
    shares = np.array([look_share(look + 1) for look in range(count)]) * (1 - SEGMENTS_SHARE)
    margins = settings.margin * np.nan_to_num(np.abs(gaps.means[1][:count]))
    confirmed = gaps.column("_confirmed")[:count] & (
        gaps.metric == next(iter(observed.shared(series_of)))
    )
    found = alerts(absolute, relative, margins, settings.alpha * shares / tested, confirmed)
    kinds = _without_echoes(found, absolute.periods.value, gaps.groups)
    starts = np.array([str(one.start) for one in gaps.history.periods], object)
    told = found.is_open | kinds.astype(bool)
    columns: Columns = {
        "alert": kinds,
        "since": np.where(told, starts[found.since], np.array(None)),
    }
    return columns | {"standing": found.is_open} | _states(gaps.of_finished(), found, told)


def _states(series: Sequence[Series], found: Alerts, told: np.ndarray) -> Columns:
    """Each gap's mean since its state began, and in the state before an alert."""
    columns: Columns = {}
    for name, one in zip(_FIGURES[2:], series, strict=True):
        parts = [
            _with_interval(name, one.over(since, now + 1)) for now, since in enumerate(found.since)
        ]
        columns |= {key: np.where(told, [part[key] for part in parts], np.nan) for key in parts[0]}
    earlier = [series[1].over(*pair).value for pair in zip(found.earlier, found.since, strict=True)]
    changed = np.isin(found.kind, ["worse", "resolved"])
    return columns | {"earlier_relative_gap": np.where(changed, earlier, np.nan)}


def _without_echoes(found: Alerts, gaps: Floats, groups: Sequence[Group]) -> np.ndarray:
    """An event in a group is one in each of its parts too, and is told once.

    A part that is twice as far behind as the whole says where the gap lies, and is told as well.
    """
    kinds = found.kind.copy()
    for now, at in np.argwhere(kinds.astype(bool)):
        wider = np.array([one.conditions < groups[at].conditions for one in groups])
        lately = found.kind[max(0, now + 1 - _ONE_EVENT) : now + 1]
        if kinds[now, at] == "resolved":
            echoes = (lately == "resolved").any(axis=0)
        else:
            # A segment may be found at any time in a gap that has long stood.
            stands = found.is_open[now] & (groups[at].kind == "segment") & (kinds[now, at] == "new")
            echoes = np.isin(lately, ["new", "worse"]).any(axis=0) | stands
            echoes &= gaps[now, at] > 2 * gaps[now]
        if (wider & echoes).any():
            kinds[now, at] = None
    return kinds


def findings(results: Results) -> Iterator[Finding]:
    """The alerts that are news, and the gaps that stand from before."""
    latest = results["trend"].filter("finished")["period"].max()
    alerted = pl.col("_news") & pl.col("alert").is_not_null()
    for row in results.rows("trend", alerted | (pl.col("standing") & (pl.col("period") == latest))):
        is_told = row["alert"] and row["_news"]
        yield Finding(
            analysis="trend",
            subject=tuple(results.setup.subjects),
            group=row.group,
            metric=row["metric"],
            verdict=row["alert"] if is_told else "standing",
            basis=row["basis"],
            users=row.count(),
            mean=row.amount("mean"),
            reference=row.amount("others_mean"),
            estimate=row.amount("recent_gap"),
            relative=row.amount("recent_relative_gap"),
            details={name: row[name] for name in ("period", "since")}
            | {"earlier": row.amount("earlier_relative_gap")},
        )


_SIDES = ("users", "others")
ANALYSIS = Analysis(
    trend,
    dict.fromkeys(["mean", "others_mean", "gap"], Mean("gap", _SIDES))
    | {
        "recent_gap": Mean("recent_gap", _SIDES),
        "earlier_relative_gap": Summary(_SIDES, "recent_relative_gap"),
    }
    | {f"{when}relative_gap": Relative(f"{when}gap", "others_mean") for when in ("", "recent_")},
    findings,
)
