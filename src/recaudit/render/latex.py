"""One dataset's main tables, cut to fit a paper, as LaTeX and as CSV."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from recaudit.core.spreadsheet import spreadsheet_safe
from recaudit.findings.report import Report
from recaudit.render import glossary, views
from recaudit.render.views import MARK, MARK_NOTE, MARKED, MEASURABLE, file_names

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After a row's closing \\ these two would be read as its options.
        "[": "{[}",
        "*": "{*}",
        MARK: r"\textsuperscript{\dag}",
    }
)
_MOST_METRICS = 6  # across a page; the CSV has all
_PAGE = 40  # rows; a longer table may break across pages


class PaperTable(NamedTuple):
    name: str
    caption: str
    numbers: pl.DataFrame  # for the CSV
    columns: dict[str, list[str]]  # for LaTeX
    align: str


def escape(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", " ".join(text.split()).translate(_ESCAPES))


def tables(report: Report) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content."""
    made = [_overall(report)]
    for grouping, stem in file_names(report.groupings).items():
        made += [_gaps(report, grouping, stem), _disparity(report, grouping, stem)]
    for table in made:
        if not table.numbers.is_empty():
            yield from files(table, report.dataset)


def files(table: PaperTable, dataset: str) -> Iterator[tuple[str, bytes]]:
    yield f"{table.name}.tex", _typeset(table, dataset).encode()
    yield f"{table.name}.csv", spreadsheet_safe(table.numbers).write_csv().encode()


def across(study: Sequence[Report]) -> PaperTable:
    """Each model's accuracy on every dataset, and the number of groups that it serves worse."""
    parts, columns = [], {}
    for report in study:
        rows = report["overall"].filter(metric=report.primary, k=report.k)
        worse = (
            report["groups"]
            .filter("primary")
            .group_by("model")
            .agg(groups_worse=(pl.col("verdict") == "worse").sum())
        )
        parts.append(rows := rows.join(worse, "model", maintain_order="left").with_columns(MARKED))
        marks = [escape(MARK) * flagged for flagged in rows["flagged"]]
        columns[escape(report.dataset)] = [
            f"{score}{mark} ({groups})"
            for score, mark, groups in zip(
                _means(rows, report, report.primary), marks, rows["groups_worse"], strict=True
            )
        ]
    caption = (
        f"{study[0].score()} on each dataset, with the best in bold. In parentheses: the "
        "groups that the model serves significantly worse."
    )
    numbers = pl.concat(parts, how="diagonal").select(
        "dataset", "model", "health", "k", "users", "^mean(_low|_high)?$", "groups_worse"
    )
    return PaperTable(
        "datasets",
        caption,
        numbers,
        {"Model ": list(map(escape, study[0].models))} | columns,
        "l" + "r" * len(study),
    )


def _bold(cell: str, wanted: bool) -> str:
    return rf"{{\boldmath {cell}}}" if wanted else cell


def _means(rows: pl.DataFrame, report: Report, metric: str) -> list[str]:
    means = rows["mean"]
    best = (
        (means.max() if report.metrics[metric]["higher_is_better"] else means.min())
        if len(means) > 1
        else None
    )
    return [
        _bold(_number(mean, f".{views.digits(report)}f"), best is not None and mean == best)
        for mean in means
    ]


def _number(value: float | None, format: str) -> str:
    return "--" if value is None else f"${value:{format}}$".replace(",", "{,}")


def _chance(p: float | None) -> str:
    return "$<0.001$" if p is not None and p < 0.001 else _number(p, ".3f")


def _number_of(users: int | None) -> str:
    return "few" if users is None else f"{users:,}"


def _text(column: pl.Series) -> list[str]:
    return [escape(text) for text in column]


def _estimates(rows: pl.DataFrame, name: str, format: str) -> list[str]:
    return [
        _number(value, format) + ("" if low is None else f" $[{low:{format}}, {high:{format}}]$")
        for value, low, high in rows.select(name, f"{name}_low", f"{name}_high").rows()
    ]


def _overall(report: Report) -> PaperTable:
    rows = report.at_k("overall").with_columns(MARKED)
    first, format = rows.filter(metric=report.primary), f".{views.digits(report)}f"
    columns = {"Model ": _text(first["model"])}
    for metric, facts in list(report.metrics.items())[:_MOST_METRICS]:
        columns[escape(facts["label"])] = _means(rows.filter(metric=metric), report, metric)
    label = escape(report.metrics[report.primary]["label"])
    columns[label] = [
        mean + ("" if low is None else f" $[{low:{format}}, {high:{format}}]$")
        for mean, (low, high) in zip(
            columns[label], first.select("mean_low", "mean_high").rows(), strict=True
        )
    ]
    at = f" at k = {report.k}" if report.k else ""
    caption = (
        f"Means{at} over {_number_of(report['profiles']['users'][0])} users of {report.dataset}, "
        "with 95% intervals for "
        f"{report.score()}. The best of several models is in bold."
    )
    numbers = rows.select("model", "health", "metric", "k", "users", "^mean(_low|_high)?$")
    return PaperTable("overall", caption, numbers, columns, "l" + "r" * (len(columns) - 1))


def _gaps(report: Report, grouping: str, stem: str) -> PaperTable:
    rows = report["groups"].filter("primary", grouping=grouping).with_columns(MARKED)
    rows = rows.sort("position", maintain_order=True)
    if not report.has_lists:
        rows = rows.with_columns(adjusted_gap=pl.lit(None, pl.Float64))
    digits = f".{views.digits(report)}f"
    groups = [
        f"{group} ({_number_of(users)})" for group, users in rows.select("group", "users").rows()
    ]
    columns = {
        "Group (users)": [
            escape(g) * first
            for g, first in zip(groups, rows["group"].is_first_distinct(), strict=True)
        ],
        "Model": _text(rows["model"]),
        "Mean": [_number(mean, digits) for mean in rows["mean"]],
        "Gap": [
            _bold(gap, verdict in ("worse", "better"))
            for gap, verdict in zip(
                _estimates(rows, "gap", f"+{digits}"), rows["verdict"], strict=True
            )
        ],
        "Adjusted": [_number(gap, f"+{digits}") for gap in rows["adjusted_gap"]],
        "$p$": list(map(_chance, rows["p_unchecked"])),
        r"$p_{\max}$": list(map(_chance, rows["p_adjusted"])),
        "Verdict": _text(rows["verdict"]),
    }
    adjusted = "The adjusted gap holds held-out count, profile size and mainstreamness fixed. "
    if not rows["adjusted_gap"].count():
        adjusted = ""
        del columns["Adjusted"]
    checks = "item NDCG and its bound" if report.has_lists else "its checks"
    largest = (
        f"The verdict goes by p max, the largest such p of {report.score()}, {checks}, which is 1 "
        "if their gaps differ in sign. "
    )
    if rows["p_adjusted"].equals(rows["p_unchecked"]):
        largest = ""
        del columns[r"$p_{\max}$"]
    caption = (
        f"{report.score()} by {grouping} on {report.dataset}. The gap, with its 95% interval, "
        f"is to all other users with a known value. {adjusted}Each p is corrected "
        f"{views.correction(report)}. {largest}Significant gaps are in bold."
    )
    numbers = rows.select(
        "group",
        "users",
        "model",
        "health",
        "^(mean|gap|adjusted_gap)(_low|_high)?$",
        "p_unchecked",
        "p_adjusted",
        "verdict",
    )
    return PaperTable(f"gaps-{stem}", caption, numbers, columns, f"ll{'r' * (len(columns) - 3)}l")


def _disparity(report: Report, grouping: str, stem: str) -> PaperTable:
    rows = report.at_k("disparity").filter(metric=report.primary, grouping=grouping)
    rows = rows.filter(MEASURABLE).with_columns(MARKED)
    columns = {"Model": _text(rows["model"].unique(maintain_order=True))}
    for measure in ("worst", "difference", "ratio", "recgap"):
        cells = {
            model: "{} ({})".format(*(_number(v, f".{views.digits(report)}f") for v in values))
            for model, *values in rows.filter(measure=measure)
            .select("model", "value", "random")
            .rows()
        }
        models = rows["model"].unique(maintain_order=True)
        columns[glossary.MEASURES[measure].name] = [cells.get(model, "--") for model in models]
    caption = (
        f"Disparity in {report.score()} by {grouping} on {report.dataset}, over the groups "
        "large enough to judge. Values under random labels are in parentheses."
    )
    numbers = rows.select("model", "health", "measure", "value", "^random(_low|_high)?$", "groups")
    return PaperTable(f"disparity-{stem}", caption, numbers, columns, "lrrrr")


def _typeset(table: PaperTable, dataset: str) -> str:
    flagged = table.numbers["model"].str.ends_with(MARK).any()
    label = f"tab:{file_names([dataset])[dataset]}-{table.name}"
    caption = rf"\caption{{{escape(table.caption + f' {MARK_NOTE}' * flagged)}}}\label{{{label}}}"
    head = [r"\toprule", " & ".join(map(str.strip, table.columns)) + r" \\", r"\midrule"]
    body = [" & ".join(cells) + r" \\" for cells in zip(*table.columns.values(), strict=True)]
    size = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if len(body) > _PAGE:
        opening = [rf"{{{size}", rf"\begin{{longtable}}{{{table.align}}}", caption + r" \\"]
        opening += [*head, r"\endfirsthead", *head, r"\endhead"]
        closing = [r"\end{longtable}}"]
    else:
        opening = [r"\begin{table}", rf"\centering{size}", caption]
        opening += [rf"\begin{{tabular}}{{{table.align}}}", *head]
        closing = [r"\end{tabular}", r"\end{table}"]
    lines = [r"% Needs \usepackage{booktabs,longtable}.", *opening, *body, r"\bottomrule", *closing]
    return "\n".join(lines) + "\n"
