"""A finding's causes, over the systems that it is about."""

import polars as pl

from recaudit.core.cause_names import HELD_OUT, LISTS
from recaudit.findings.finding import Cause, Finding
from recaudit.findings.quantities import Amount
from recaudit.findings.results import Results, is_group

_WORTH_TELLING = 0.1  # of the gap


def causes_of(results: Results, finding: Finding) -> tuple[Cause, ...]:
    """Each cause that the group has more of, and that clearly widens its gap.

    The held-out count's is a share of the raw gap, and the others' are shares of what that leaves.
    """
    facts = results.metrics.get(finding.metric, {})
    if not results.has("causes") or not (
        facts.get("accuracy") or finding.metric == results.primary
    ):
        return ()
    rows = results["causes"].filter(is_group(finding.group))
    if results.has_lists:
        rows = rows.filter(pl.col("model").is_in(finding.subject))
    sign = 1 if results.metrics[results.primary]["higher_is_better"] else -1
    widens = pl.col("_has_more") & (pl.max_horizontal(sign * pl.col("part_low", "part_high")) < 0)
    by_cause = rows.group_by("cause", maintain_order=True).agg(
        pl.col("part", "gap").mean(),
        clear=(widens.mean() >= 0.5) | (widens.any() & pl.col("cause").first().eq(LISTS)),
    )
    counted = (pl.col("cause") == HELD_OUT) & results.has_lists
    whole = pl.when(counted).then("gap").otherwise(pl.col("part").filter(~counted).sum())
    told = by_cause.with_columns(share=pl.col("part") / whole).filter(
        "clear", sign * pl.col("part") < 0, pl.col("share") >= _WORTH_TELLING
    )
    step = 0.1 if results.policy.min_users else 0.0
    return tuple(
        Cause(name, Amount(share, step=step))
        for name, share in told.sort("share", descending=True).select("cause", "share").rows()
    )
