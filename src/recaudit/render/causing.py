"""A finding's causes, over the models that it rests on."""

import polars as pl

from recaudit.core.cause_names import HELD_OUT, HISTORY, LISTS, SIZE, TASTE, UNEXPLAINED
from recaudit.render.results import Results, Row
from recaudit.render.wording import count, listing, sentence

_WORTH_TELLING = 0.1  # of the gap


def shares(results: Results, row: Row) -> dict[str, float]:
    """Each cause that clearly widens the gap, with its share over the finding's models.

    The held-out count's is a share of the raw gap, and the others' are shares of what that leaves.
    """
    rows = results["causes"].filter(
        pl.lit(f", {row['models']}, ").str.contains(", " + pl.col("model") + ", ", literal=True),
        grouping=row["grouping"],
        group=row["group"],
    )
    by_cause = rows.group_by("cause", maintain_order=True).agg(
        pl.col("part", "gap").mean(),
        clear=(pl.col("part_high") < 0).mean() >= 0.5,
        telling=(pl.col("part_high") < 0).any() & pl.col("cause").first().eq(LISTS),
    )
    counted = pl.col("cause") == HELD_OUT
    whole = pl.when(counted).then("gap").otherwise(pl.col("part").filter(~counted).sum())
    told = by_cause.with_columns(share=pl.col("part") / whole).filter(
        pl.col("clear") | pl.col("telling"), pl.col("part") < 0, pl.col("share") >= _WORTH_TELLING
    )
    return dict(told.sort("share", descending=True).select("cause", "share").rows())


def portion(share: float) -> str:
    """To go before 'that' or 'the gap'."""
    words = {
        0.1: "a tenth of",
        0.2: "a fifth of",
        0.25: "a quarter of",
        1 / 3: "a third of",
        0.5: "half of",
        2 / 3: "two thirds of",
        0.75: "three quarters of",
        1.0: "all of",
    }
    return "about " + words[min(words, key=lambda known: abs(known - share))]


def explained(results: Results, row: Row) -> str | None:
    if not results.has_lists:
        return None
    found, lacking = shares(results, row), []
    lacking += [f"{count(row['no_list'], 'user')} with no list"] * bool(row["no_list"])
    lacking += [f"{count(row['short_list'], 'user')} with a short one"] * bool(row["short_list"])
    new = count(row["no_history"] or 0, "user")
    reasons = {
        LISTS: f"comes from missing or short lists ({listing(lacking)})",
        HISTORY: f"comes from being new ({new} with no history)",
        SIZE: "goes with the length of their histories",
        TASTE: "goes with how popular the items in their histories are",
    }
    known = {cause: share for cause, share in found.items() if cause in reasons}
    # Where another cause works the other way, these add up to more than the gap.
    apportioned = len(known) == 1 or sum(known.values()) <= 1.1
    told = [
        f"{portion(share) if apportioned else 'part of'} it {reasons[cause]}"
        for cause, share in known.items()
    ]
    told += ["the rest is unexplained"] * (bool(told) and UNEXPLAINED in found)
    told = told or [
        "missing lists, being new, and the length or popularity of their histories do not "
        "explain it"
    ]
    if lacking and LISTS not in found:
        told.append(f"the group has {listing(lacking)}")
    text = sentence("; ".join(told))
    if HELD_OUT in found:
        text += (
            " Their raw scores are lower still, as they have fewer later choices to check against;"
            " that is no fault of the lists, and is left out above."
        )
    raw = results.findings.filter(
        metric=results.primary, grouping=row["grouping"], group=row["group"]
    )
    if ((raw["gap"] > 0) & (raw["held_out"] > raw["others_held_out"])).any():
        text += " Their raw scores hide this, as they have more later choices to check against."
    return text
