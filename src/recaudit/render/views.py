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
    """Whom the findings are about, for a title."""
    names = report.setup.subjects
    return (
        f"{systems_of(names)} together"
        if len(names) > 1
        else next(iter(names), "measured outcomes")
    )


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


def by_group(table: pl.DataFrame, report: Report) -> pl.DataFrame:
    """A group's label gives its size, which a metric that some users lack does not change."""
    sign = "=" if report.scope.exact_counts else "≈"
    sizes = {users: f"{sign} {users:,}" for users in table["users"].drop_nulls().unique()}
    comparison = ["candidate"] if "candidate" in table.columns else []  # arms differ in size
    size = pl.col("users").max().over(*GROUP_KEY, *comparison)
    size = size.replace_strict(
        sizes, default=f"< {report.setup.audit.min_users}", return_dtype=pl.String
    )
    table = table.with_row_index("row").with_columns(
        label=pl.format("{} (n {})", "group", size),
        position=_first_seen(*GROUP_KEY),
        **number_style(report),
    )
    ranked = table.drop("row").join(report.ranks, GROUP_KEY, "left", maintain_order="left")
    return ranked.with_columns(pl.col("rank").fill_null(0)).drop("_columns", "_values")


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
