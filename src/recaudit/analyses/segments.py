"""The segments that a model is confirmed to serve worse."""

import numpy as np
import polars as pl

from recaudit.auditing import shares
from recaudit.auditing.scoreboard import Scoreboard
from recaudit.statistics.arrays import Floats, divide
from recaudit.statistics.intervals import gap_between
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.segment_search import Candidate, SegmentSearch

_FIGURES = ("mean", "others_mean", "gap", "gap_low", "gap_high", "relative_gap", "p_adjusted")
_SCHEMA = pl.Schema(
    dict.fromkeys(["model", "metric", "segment"], pl.String)
    | dict.fromkeys(["users", "confirming_users"], pl.Int64)
    | dict.fromkeys(_FIGURES, pl.Float64)
)


def segments(board: Scoreboard, models: pl.DataFrame) -> pl.DataFrame:
    """The search goes by item NDCG. A segment is told by the primary metric if that shows it
    too."""
    evidence, settings, primary = board.evidence, board.evidence.settings, board.claims[0]
    search = SegmentSearch(
        evidence.traits if settings.segments else (),
        len(evidence.users),
        settings.min_users,
        settings.seed,
    )
    deciding = list(primary.checks) or [primary.column]
    tested: list[tuple[int, Candidate, float]] = []
    for at in range(len(models)):
        values = board.values[:, deciding, at] * board.signs[0]
        earlier: list[Candidate] = []
        for candidate in search.candidates(values[:, 0]):
            tested.append((at, candidate, p := search.p_value(values, candidate, earlier)))
            earlier += [candidate] * (p <= settings.alpha)
    rows = []
    for (at, candidate, _), p in zip(
        tested, holm(np.array([one[2] for one in tested])) / shares.SEGMENTS, strict=True
    ):
        if p <= settings.alpha:
            members, own = candidate.members, board.values[:, :1, at] * board.signs[0]
            column = (
                0
                if search.lower(own, members, np.ones_like(members)) <= settings.alpha / 2
                else deciding[0]
            )
            values = board.values[:, column, at]
            counted = search.confirming & ~np.isnan(values)
            sizes = (members & ~np.isnan(values)).sum(), (members & counted).sum()
            figures = _figures(values[counted & members], values[counted & ~members])
            rows.append(
                (models["model"][at], board.columns[column], candidate.text, *sizes, *figures, p)
            )
    return (
        pl.DataFrame(rows, _SCHEMA, orient="row")
        .fill_nan(None)
        .join(models, "model", maintain_order="left")
    )


def _figures(inside: Floats, outside: Floats) -> list[float]:
    gap, scale = gap_between(inside[:, None], outside[:, None])
    value, low, high = ((scale.width * one).item() for one in (gap.value, *gap.interval()))
    return [
        inside.mean(),
        outside.mean(),
        value,
        low,
        high,
        float(divide(value, abs(outside.mean()))),
    ]
