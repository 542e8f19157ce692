"""One referee for re-rankers and mitigations: each beside its parent, on every metric."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from recaudit.analyses.base import Analysis
from recaudit.analyses.change_columns import by_metric, change_columns
from recaudit.analyses.exposure import of_systems
from recaudit.analyses.notions import largest_judged
from recaudit.core.roles import Remedy
from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import P_VALUE, UNSHARED, Mean, Relative
from recaudit.findings.results import Results
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.statistics.arrays import Columns, Floats, tabulate
from recaudit.statistics.changes import paired
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Z95, two_sided
from recaudit.statistics.leakage import leakage_change
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.paired import decided

LEAKAGE = "leakage_auc"
_ENDS = ("", "_low", "_high")
_NAMES = {
    "baseline_mean": "plain_mean",
    "candidate_mean": "mean",
    "baseline_gap": "plain_gap",
    "candidate_gap": "gap",
}
_NAMES |= {f"change{end}": f"mean_change{end}" for end in _ENDS}
_NAMES |= {
    f"{name}{end}": f"{name}{end}" for name in ("relative_change", "gap_change") for end in _ENDS
}
_NAMES |= {name: name for name in ("others", "p_value")}


def remedies(observed: Observations, _: float) -> pl.DataFrame:
    """A row for each remedy, metric and group. One that names no grouping is judged on all."""
    assert observed.lists
    systems, tables = observed.systems, []
    for name, role in observed.setup.roles.items():
        if not (remedy := role.remedy):
            continue
        everyone, *groupings = observed.with_everyone.groupings
        chosen = [one for one in groupings if remedy.columns in ((), one.columns)]
        parent = systems.row(observed.place_of(remedy.parent), named=True)
        strengths = [run.strength for run in observed.lists.runs.by_system[name] if run.strength]
        described = systems.filter(model=name).with_columns(
            plain=pl.lit(remedy.parent),
            plain_health=pl.lit(parent["health"]),
            plain_flagged=parent["flagged"],
            method=pl.lit(remedy.method),
            strength=pl.lit(", ".join(strengths)),
        )
        rows = _judged(observed, name, remedy, observed.cohorts.regrouped([everyone, *chosen]))
        tables.append(described.join(rows, how="cross", maintain_order="right"))
    return pl.concat(tables)


def remedy_columns(before: Floats, after: Floats, cohorts: Cohorts, min_users: int) -> Columns:
    found = change_columns(*paired(before, after, cohorts), min_users)
    users = np.minimum(found["baseline_users"], found["candidate_users"])
    return {"users": users} | {ours: found[name] for name, ours in _NAMES.items()}


def _judged(observed: Observations, name: str, remedy: Remedy, cohorts: Cohorts) -> pl.DataFrame:
    settings, places = observed.setup.audit, list(map(observed.place_of, (remedy.parent, name)))
    before, after = (observed.measured[:, :, place].T for place in places)
    parts = [
        remedy_columns(*pair, cohorts, settings.min_users)
        for pair in zip(before, after, strict=True)
    ]
    leakage = {key: np.full(len(cohorts), np.nan) for key in parts[0]}
    leakage |= {"users": cohorts.labels["users"].to_numpy(), "others": cohorts.other_users}
    if settings.research or remedy.method == "adversarial":
        leakage |= _leakage(observed, places, cohorts)
    columns, signs = by_metric([*parts, leakage]), np.append(observed.signs, -1)
    # All users' rows are one family, and the groups' rows another.
    p = np.where(cohorts.named[:, None], columns["p_value"], np.nan)
    columns |= {"p_value": p, "p_adjusted": np.vstack([holm(p[:1]), holm(p[1:])])}
    columns["verdict"] = decided(
        columns["p_adjusted"], columns["mean_change"] * signs, settings.alpha
    )
    columns["outcome"] = outcomes(columns, signs)
    metrics = pl.Series("metric", [*observed.metrics, LEAKAGE])
    table = tabulate([metrics, cohorts.labels.drop("users")], columns)
    of_leakage = pl.col("metric") == LEAKAGE
    table = table.filter(~of_leakage | pl.col("mean").is_not_null())
    compared = pl.col("_kind").is_in(["named", "pooled"]) & ~of_leakage
    return table.with_columns(
        pl.when(compared).then("outcome"),
        aimed_at=pl.col("metric") == remedy.aim,
        harm=pl.lit(_harm(table), pl.String),
    )


def outcomes(columns: Columns, signs: Floats) -> np.ndarray:
    before, after, own, change = (
        columns[name] * signs for name in ("plain_gap", "gap", "mean_change", "gap_change")
    )
    clear = (columns["gap_change_low"] > 0) | (columns["gap_change_high"] < 0)
    # The side that was behind is this group or, if its gap was positive, everyone else.
    behind_gained = np.where(before < 0, own, own - change) > 0
    return np.select(
        [
            np.isnan(columns["gap_change_low"]),
            ~clear,
            (before < 0) != (change > 0),
            ~behind_gained,
            np.abs(after) > np.abs(before),
        ],
        ["too few", "no clear change", "widened", "levelling down", "reversed"],
        "narrowed",
    )


def _harm(table: pl.DataFrame) -> str | None:
    """The metrics that measurably got worse, each with the broadest group for which it did."""
    worse = table.filter(verdict="worse").sort(~IS_EVERYONE, maintain_order=True)
    whom = (
        pl.when(IS_EVERYONE)
        .then(pl.lit("overall"))
        .otherwise(pl.format("for {} {}", "grouping", "group"))
    )
    first = worse.unique("metric", keep="first", maintain_order=True)
    return "; ".join(first.select(pl.format("{} {}", "metric", whom)).to_series()) or None


def _leakage(observed: Observations, places: list[int], cohorts: Cohorts) -> Columns:
    """From the first seed's lists, as in the table of notions. The row for all users has none."""
    found, shown = np.full((5, len(cohorts)), np.nan), observed.shared(of_systems)
    before, after = (shown[place].matrices[0] for place in places)
    for grouping, start in zip(cohorts.groupings, cohorts.starts, strict=False):
        if len(judged := largest_judged(grouping, observed)):
            known = np.flatnonzero(grouping.known)
            member = grouping.codes[known, None] == judged
            found[:, start + judged] = leakage_change(
                before, after, known, member, observed.setup.audit.seed
            )
    names = ("plain_mean", "mean", *(f"mean_change{end}" for end in _ENDS))
    z = np.abs(found[2]) * Z95 / np.maximum(found[4] - found[2], 1e-12)
    return dict(zip(names, found, strict=True)) | {"p_value": two_sided(z)}


def findings(results: Results) -> Iterator[Finding]:
    for row in results.rows("remedies", pl.col("verdict") != "too few"):
        yield Finding(
            analysis="remedies",
            subject=(row["model"],),
            against=row["plain"],
            group=row.group,
            metric=row["metric"],
            verdict=row["verdict"],
            basis=results.metrics.get(row["metric"], results.metrics[results.primary])["basis"],
            users=row.count(),
            mean=row.amount("mean"),
            reference=row.amount("plain_mean"),
            estimate=row.amount("mean_change"),
            relative=row.amount("relative_change"),
            p=row.chance(),
            details={"aimed_at": row["aimed_at"], "outcome": row["outcome"]},
        )


_GAP = Mean("gap_change", ("users", "others"))
ANALYSIS = Analysis(
    remedies,
    dict.fromkeys(["plain_mean", "mean", "mean_change"], Mean("mean_change"))
    | dict.fromkeys(["plain_gap", "gap", "gap_change"], _GAP)
    | dict.fromkeys(["p_value", "p_adjusted"], P_VALUE)
    | {"relative_change": Relative("mean_change", "plain_mean"), "harm": UNSHARED},
    findings,
)
