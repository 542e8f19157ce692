"""What the rows that charts draw have in common: labels, and the order of display."""

import re
from collections.abc import Iterable

import polars as pl

from recaudit.findings.report import GROUP_KEY, Report
from recaudit.findings.wording import number, systems_of

MARK = "†"
MARK_NOTE = (
    f"{MARK} Did not train well: not clearly better than Pop, or still improving at its epoch "
    "limit."
)
MARKED = pl.when("flagged").then(pl.col("model") + MARK).otherwise("model").alias("model")
MEASURABLE = pl.col("value").is_not_null() & (pl.col("groups") > 1)  # rows of `disparity`
DRAWN_REACH = 2.5  # times the largest estimate, or the typical end of an interval
CUT_NOTE = "The widest intervals are cut short."
COMPARED = ~pl.col("verdict").is_in(["too few", "not compared"])


def digits(report: Report) -> int:
    """Decimals to print. Sparse data give scores so low that three would hide the gaps."""
    means = report.at_k("overall").filter(metric=report.primary)["mean"].abs()
    return 1 if (means >= 50).any() else 3 if (means >= 0.05).any() else 4


def number_style(report: Report) -> dict[str, pl.Expr]:
    """For the numbers that a chart prints. A rounded one gets no zeros that would pass for
    digits."""
    return {"digits": pl.lit(digits(report)), "style": pl.lit("~f" if report.is_rounded else "f")}


def cell(report: Report, value: float | None, format: str) -> str:
    """A rounded figure gets no zeros that would pass for digits."""
    text = number(value, format)
    return re.sub(r"(?:(\.\d*[1-9])0+|\.0+)(?!\d)", r"\1", text) if report.is_rounded else text


def estimate(report: Report, row: dict, name: str, format: str) -> str:
    value, low, high = (cell(report, row[name + end], format) for end in ("", "_low", "_high"))
    return value if row[f"{name}_low"] is None else f"{value} ({low} to {high})"


def subject(report: Report) -> str:
    """' under v2', or nothing where outcomes were measured under no named system."""
    names = report.setup.subjects
    if len(names) > 1:
        return f" under {systems_of(names)} together"
    return f" under {names[0]}" if names else ""


def words(report: Report) -> dict[str, str]:
    """What a chart's title may name, whatever the choices."""
    return {"dataset": report.dataset, "under": subject(report), "primary": report.score()}


def correction(report: Report) -> str:
    """What the p-values of the table `groups` allow for. A lone subject has those of `findings`."""
    subjects, every = report.setup.subjects, "over all groups, metrics and segments"
    if len(report.models) == 1:
        return every
    lone = f" (for {subjects[0]}, {every})" if len(subjects) == 1 else ""
    return f"over all models and groups{lone}"


def opening_metric(report: Report) -> str:
    """The one that the page's first picture is in."""
    ruling = report.outline.ruling
    return ruling.pictured[0].metric if ruling and ruling.pictured else report.leading


def opening_model(report: Report) -> str:
    """The system that a chart of one system opens on, as the views name it."""
    subjects = report.setup.subjects
    name = subjects[0] if len(subjects) == 1 else report.best
    return str(report["overall"].filter(model=name).select(MARKED)["model"][0])


def _first_seen(*columns: str) -> pl.Expr:
    """Number the distinct values of `columns` in the order that they come."""
    return pl.col("row").min().over(*columns).rank("dense")


def by_model(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_row_index("row").with_columns(MARKED, order=_first_seen("model")).drop("row")


def by_group(table: pl.DataFrame, report: Report, *, across_metrics: bool = False) -> pl.DataFrame:
    """A label counts the users who have a value. Where the rows that share it differ in that, it
    gives the most."""
    apart = ["candidate"] if across_metrics else ["candidate", "metric"]
    label_key = [*GROUP_KEY, *(name for name in (*apart, "k") if name in table.columns)]
    texts = {users: f"{users:,}" for users in table["users"].drop_nulls().unique()}
    least, most = pl.col("users").min().over(label_key), pl.col("users").max().over(label_key)
    sign = "=" if report.scope.exact_counts else "≈"
    size = pl.format(
        "{} {}",
        pl.when(least == most).then(pl.lit(sign)).otherwise(pl.lit("≤")),
        most.replace_strict(texts, default=None, return_dtype=pl.String),
    ).fill_null(f"< {report.setup.audit.min_users}")
    table = table.with_row_index("row").with_columns(
        label=pl.format("{} (n {})", "group", size),
        position=_first_seen(*GROUP_KEY),
        **number_style(report),
    )
    if "p_unchecked" in table.columns:
        # A real gap must not print as 0.
        is_real = pl.col("verdict").is_in(["worse", "better"]) & (pl.col("gap") != 0)
        needed = pl.when(is_real).then(-pl.col("gap").abs().log10().floor()).cast(pl.Int32)
        table = table.with_columns(digits=pl.max_horizontal("digits", needed))
        is_raised = pl.col("p_adjusted") > pl.col("p_unchecked")
        table = table.with_columns(p_checked=pl.when(is_raised).then("p_adjusted"))
    ranked = table.drop("row").join(report.ranks, GROUP_KEY, "left", maintain_order="left")
    return ranked.with_columns(pl.col("rank").fill_null(0)).drop("_columns", "_values")


def with_drawn_ends(table: pl.DataFrame, name: str, *charts: str) -> pl.DataFrame:
    """Intervals as they are drawn, in each of the `charts`. A tiny group's would else flatten all
    the others."""
    value, low, high = (pl.col(name + end) for end in ("", "_low", "_high"))
    farthest = pl.max_horizontal(low.abs(), high.abs())
    largest = value.abs().filter(low.is_not_null()).max()
    reach = (DRAWN_REACH * pl.max_horizontal(largest, farthest.median())).over(charts)
    return table.with_columns(
        drawn_low=low.clip(-reach), drawn_high=high.clip(None, reach), is_cut=farthest > reach
    )


def groups(report: Report) -> pl.DataFrame:
    run = ["model", "metric", "k"]
    means = report["overall"].select(*run, overall="mean")
    table = report["groups"].join(means, run, nulls_equal=True, maintain_order="left")
    return by_group(by_model(table), report).with_columns(compared=COMPARED)


def file_names(names: Iterable[str]) -> dict[str, str]:
    """A different, harmless file name for each of these names."""
    taken: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"[\W_]+", "-", name.lower())[:50].strip("-") or "grouping"
        while stem in taken.values():
            stem += "_"
        taken[name] = stem
    return taken
