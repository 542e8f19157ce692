"""A finding's causes, over the models that it rests on."""

import polars as pl

from recaudit.core.cause_names import HELD_OUT, HISTORY, LISTS, SIZE, TASTE, UNEXPLAINED
from recaudit.report.results import Results, Row
from recaudit.report.wording import count, listing, sentence

_WORTH_TELLING = 0.1  # of the gap


def shares(results: Results, row: Row) -> dict[str, float]:
    """Each cause that clearly widens the gap under some model, with its share over all of them."""
    rows = results["causes"].filter(
        pl.lit(f", {row['models']}, ").str.contains(", " + pl.col("model") + ", ", literal=True),
        grouping=row["grouping"],
        group=row["group"],
    )
    by_cause = rows.group_by("cause", maintain_order=True).agg(
        share=pl.col("part").mean() / pl.col("gap").mean(),
        clear=(pl.col("part_high") < 0).mean() >= 0.5,
        telling=(pl.col("part_high") < 0).any() & pl.col("cause").first().eq(LISTS),
        behind=pl.col("gap").mean() < 0,
    )
    told = by_cause.filter(
        pl.col("clear") | pl.col("telling"), "behind", pl.col("share") >= _WORTH_TELLING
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
    reasons = {
        LISTS: f"comes from missing or short lists ({listing(lacking)})",
        HISTORY: f"from being new ({count(row['no_history'] or 0, 'user')} with no history)",
        HELD_OUT: "comes from their having fewer later choices to check against, which is no fault of the lists and is left out of the figure above",
        SIZE: "goes with the length of their histories",
        TASTE: "goes with how popular the items in their histories are",
    }
    reasons[HISTORY] = "comes " + reasons[HISTORY]
    told = [
        f"{portion(share)} {'the raw gap' if not at else 'it'} {reasons[cause]}"
        for at, (cause, share) in enumerate((c, s) for c, s in found.items() if c != UNEXPLAINED)
    ]
    if lacking and LISTS not in found:
        told.append(f"the group has {listing(lacking)}")
    if not told:
        return "Missing lists, being new, and the length or popularity of their histories do not explain it."
    return sentence("; ".join(told) + "; the rest is unexplained" * (UNEXPLAINED in found))
