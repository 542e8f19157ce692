"""One dataset's main tables, cut to fit a paper, as LaTeX and as CSV."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from recaudit.report import glossary
from recaudit.report.results import (
    MARK,
    MARK_NOTE,
    MARKED,
    MEASURABLE,
    METRICS,
    Results,
    file_names,
)
from recaudit.tables import spreadsheet_safe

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
_PAGE = 40  # rows; a longer table may break across pages


class Table(NamedTuple):
    name: str
    caption: str
    numbers: pl.DataFrame  # for the CSV
    columns: dict[str, list[str]]  # for LaTeX
    align: str


def escape(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", " ".join(text.split()).translate(_ESCAPES))


def tables(results: Results) -> Iterator[tuple[str, bytes]]:
    """Yield each file's name and content."""
    made = [_overall(results)]
    for grouping, stem in file_names(results.groupings).items():
        made += [_gaps(results, grouping, stem), _disparity(results, grouping, stem)]
    for table in made:
        if not table.numbers.is_empty():
            yield f"{table.name}.tex", _typeset(table, results.datasets[0]).encode()
            yield f"{table.name}.csv", spreadsheet_safe(table.numbers).write_csv().encode()


def _number(value: float | None, format: str) -> str:
    return "--" if value is None else f"${value:{format}}$".replace(",", "{,}")


def _text(column: pl.Series) -> list[str]:
    return [escape(text) for text in column]


def _estimates(rows: pl.DataFrame, name: str, format: str) -> list[str]:
    return [
        _number(value, format) + ("" if low is None else f" $[{low:{format}}, {high:{format}}]$")
        for value, low, high in rows.select(name, f"{name}_low", f"{name}_high").rows()
    ]


def _overall(results: Results) -> Table:
    rows = results["overall"].filter(k=results.k).with_columns(MARKED)
    columns = {"Model": _text(rows.filter(metric="ndcg")["model"])}
    columns["NDCG"] = _estimates(rows.filter(metric="ndcg"), "mean", f".{results.digits}f")
    for metric in list(METRICS)[1:]:
        means = rows.filter(metric=metric)["mean"]
        columns[METRICS[metric]] = [_number(mean, f".{results.digits}f") for mean in means]
    caption = (
        f"Accuracy at k = {results.k} over {rows['users'][0]:,} users of {results.datasets[0]}, "
        "with 95% intervals for NDCG."
    )
    numbers = rows.select("model", "health", "metric", "k", "users", "^mean(_low|_high)?$")
    return Table("overall", caption, numbers, columns, "l" + "r" * len(METRICS))


def _gaps(results: Results, grouping: str, stem: str) -> Table:
    rows = results["groups"].filter("primary", grouping=grouping).with_columns(MARKED)
    rows = rows.sort("position", maintain_order=True)
    digits = f".{results.digits}f"
    groups = [f"{group} ({users:,})" for group, users in rows.select("group", "users").rows()]
    columns = {
        "Group (users)": [
            escape(g) * first
            for g, first in zip(groups, rows["group"].is_first_distinct(), strict=True)
        ],
        "Model": _text(rows["model"]),
        "Mean": [_number(mean, digits) for mean in rows["mean"]],
        "Gap": _estimates(rows, "gap", f"+{digits}"),
        "Adjusted": [_number(gap, f"+{digits}") for gap in rows["adjusted_gap"]],
        "$p$": ["$<0.001$" if p and p < 0.001 else _number(p, ".3f") for p in rows["p_adjusted"]],
        "Verdict": _text(rows["verdict"]),
    }
    caption = (
        f"{results.score} by {grouping} on {results.datasets[0]}. The gap, with its 95% interval, "
        "is to all other users with a known value; the adjusted gap holds profile size and "
        "mainstreamness fixed; p is corrected over all models and groups."
    )
    numbers = rows.select(
        "group",
        "users",
        "model",
        "health",
        "^(mean|gap|adjusted_gap)(_low|_high)?$",
        "p_adjusted",
        "verdict",
    )
    return Table(f"gaps-{stem}", caption, numbers, columns, "llrrrrl")


def _disparity(results: Results, grouping: str, stem: str) -> Table:
    rows = results["disparity"].filter(metric="ndcg", k=results.k, grouping=grouping)
    rows = rows.filter(MEASURABLE).with_columns(MARKED)
    columns = {"Model": _text(rows["model"].unique(maintain_order=True))}
    for measure in ("worst", "difference", "ratio", "recgap"):
        cells = {
            model: "{} ({})".format(*(_number(v, f".{results.digits}f") for v in values))
            for model, *values in rows.filter(measure=measure)
            .select("model", "value", "random")
            .rows()
        }
        models = rows["model"].unique(maintain_order=True)
        columns[glossary.MEASURES[measure].name] = [cells.get(model, "--") for model in models]
    caption = (
        f"Disparity in {results.score} by {grouping} on {results.datasets[0]}, over the groups "
        "large enough to judge. Values under random labels are in parentheses."
    )
    numbers = rows.select("model", "health", "measure", "value", "^random(_low|_high)?$", "groups")
    return Table(f"disparity-{stem}", caption, numbers, columns, "lrrrr")


def _typeset(table: Table, dataset: str) -> str:
    flagged = table.numbers["model"].str.ends_with(MARK).any()
    label = f"tab:{file_names([dataset])[dataset]}-{table.name}"
    caption = rf"\caption{{{escape(table.caption + f' {MARK_NOTE}' * flagged)}}}\label{{{label}}}"
    head = [r"\toprule", " & ".join(table.columns) + r" \\", r"\midrule"]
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
