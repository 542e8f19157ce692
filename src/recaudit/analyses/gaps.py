"""Each group against the other users, under the subject. This is the table `findings`."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from recaudit.analyses import verdicts
from recaudit.analyses.base import Analysis
from recaudit.analyses.guards import GUARD_COLUMNS
from recaudit.evidence.observations import Observations
from recaudit.evidence.returns import RETURN_RATE
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import P_VALUE, PEOPLE
from recaudit.findings.results import Figures, Results
from recaudit.statistics.arrays import Columns, Floats, tabulate
from recaudit.statistics.verdicts import Claim, judge

# Beside the weights of the measures that have their own.
_MINOR_WEIGHT, _SYSTEMS_DIFFER_WEIGHT = 0.1, 0.15
_RETURNS_SHARE = 0.1
_COUNTS = ("no_list", "short_list", "unknown_items", "no_history")


def gaps(observed: Observations, share: float) -> pl.DataFrame:
    chosen, systems = observed.subjects, observed.systems
    values = observed.values if len(chosen) == len(systems) else observed.values[:, :, chosen]
    returns_share = share * _RETURNS_SHARE if observed.returns else 0
    claims, differing_share = _weighted_claims(observed, share - returns_share)
    pooled = verdicts.mean_over_systems(values)
    columns = verdicts.verdicts(observed, pooled, claims, [chosen])
    if len(chosen) > 1:
        # A mean over systems is no evidence of a small gap if one of them is shown to have a gap.
        apart = observed.shared(verdicts.of_each_system)["verdict"][:, :, chosen]
        contested = np.isin(apart, ["worse", "better"]).any(axis=2, keepdims=True)
        columns["verdict"][contested & (columns["verdict"] == "equivalent")] = "inconclusive"
    if observed.lists:
        columns |= _differences(observed, values, pooled, differing_share) | _counts(observed)
    used = systems[chosen]
    described = pl.DataFrame({"models": ", ".join(used["model"]), "flagged": used["flagged"].any()})
    bases = pl.Series("basis", [measure.basis for measure in observed.measures.values()])
    axes = [
        described,
        pl.DataFrame([observed.metrics, bases]),
        observed.cohorts.labels.drop("users"),
    ]
    table = tabulate(axes, columns)
    if not observed.lists:
        return table
    table = table.with_columns(
        pl.col(f"_{name}").list.join(", ").replace("", None).alias(name)
        for name in ("worse_under", "better_under")
    ).with_columns(models_differ=pl.col("p_models_differ") <= observed.setup.audit.alpha)
    if not observed.returns:
        return table
    rates = (
        gaps(observed.returns, returns_share).drop(described.columns).join(described, how="cross")
    )
    return pl.concat([table, rates], how="diagonal")


def _weighted_claims(observed: Observations, share: float) -> tuple[list[Claim], float]:
    """Divide `share` among the measures' tests, and the test that pooled systems differ."""
    claims, measures = verdicts.claims_of(observed), list(observed.measures.values())
    minor = sum(measure.weight is None for measure in measures)
    weights = [measure.weight or _MINOR_WEIGHT / minor for measure in measures]
    # The measures that one check must bear out are a single test.
    tests = {
        (*claim.checks, claim.column)[0]: weight
        for claim, weight in zip(claims, weights, strict=True)
    }
    differing = _SYSTEMS_DIFFER_WEIGHT if len(observed.subjects) > 1 else 0
    unit = share / (sum(tests.values()) + differing)
    shared = [
        claim._replace(share=weight * unit) for claim, weight in zip(claims, weights, strict=True)
    ]
    return shared, differing * unit


def _counts(observed: Observations) -> Columns:
    """Of each group's users, under any of the subject's systems."""
    assert observed.lists
    lists, chosen, runs = observed.lists, observed.subjects, observed.lists.runs
    listed = lists.listed[:, chosen].min(axis=1)
    whom = [
        listed == 0,
        (listed > 0) & (listed < observed.k),
        lists.unknown_items[:, chosen].any(axis=1) & runs.has_history,
        (runs.profile_size == 0) & runs.has_history,
    ]
    sums = observed.cohorts.totals(np.column_stack(whom), lambda part: part.astype(float))
    return {name: one.astype(int)[:, None, None] for name, one in zip(_COUNTS, sums.T, strict=True)}


def _differences(observed: Observations, values: Floats, pooled: Floats, share: float) -> Columns:
    """Is a system's gap, in the primary metric or its first check, unlike the others' mean gap?"""
    primary, names = verdicts.claims_of(observed)[0], np.array(observed.setup.subjects)
    shape = (len(observed.cohorts), len(observed.measures), 1)
    columns: Columns = {"p_models_differ": np.full(shape, np.nan)}
    for verdict in ("worse", "better"):
        columns[f"_{verdict}_under"] = np.empty(shape, object)
        columns[f"_{verdict}_under"].fill(())
    if len(names) == 1:
        return columns
    used = [primary.column, *primary.checks]
    checks = tuple(range(1, len(used)))
    claims = [Claim(at, checks, primary.higher_is_better, share) for at in range(len(used[:2]))]
    deviations = values[:, used] - pooled[:, used]
    found = judge(deviations, claims, observed.cohorts, observed.setup.audit, signed=True)
    columns["p_models_differ"][:, used[:2], 0] = np.fmin.reduce(found["p_adjusted"], axis=2)
    for verdict in ("worse", "better"):
        under = found["verdict"] == verdict
        for group, claim in np.argwhere(under.any(axis=2)):
            columns[f"_{verdict}_under"][group, used[claim], 0] = tuple(
                names[under[group, claim]].tolist()
            )
    return columns


def gap_finding(analysis: str, subject: tuple[str, ...], row: Figures, **fields: object) -> Finding:
    """From a row with the usual columns of a gap."""
    usual = {
        "users": row.count(),
        "mean": row.amount("mean"),
        "reference": row.amount("others_mean"),
        "estimate": row.amount("gap"),
        "relative": row.amount("relative_gap"),
        "p": row.chance(),
        "verdict": row.cells.get("verdict"),
    }
    return Finding(
        analysis=analysis,
        subject=subject,
        group=row.group,
        metric=row["metric"],
        basis=row["basis"],
        **usual | fields,  # type: ignore[arg-type]
    )


def findings(results: Results) -> Iterator[Finding]:
    subject = tuple(results.setup.subjects)
    for row in results.rows("findings", ~pl.col("verdict").is_in(["too few", "not compared"])):
        if results.has_lists and row["metric"] == RETURN_RATE:
            yield gap_finding("returns", (), row)
            continue
        details = {}
        if results.has_lists:
            details = {name: row.count(name) for name in _COUNTS if row[name]}
            details |= {
                name: row[f"_{name}"] for name in ("worse_under", "better_under") if row[name]
            }
        details |= {
            name: row[name] for name in (*GUARD_COLUMNS, "odd_period") if row.cells.get(name)
        }
        yield gap_finding("findings", subject, row, details=details)


ANALYSIS = Analysis(
    gaps,
    {**verdicts.COLUMNS, **dict.fromkeys(_COUNTS, PEOPLE), "p_models_differ": P_VALUE},
    findings,
)
