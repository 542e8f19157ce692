"""The few lines that a run ends with."""

import io

import polars as pl
from rich.console import Console
from rich.table import Table
from rich.text import Text

_MOST_GROUPS = 3


def summarise(overall: pl.DataFrame, groups: pl.DataFrame) -> str:
    """Per dataset: each model's primary metric, and the groups that it serves worse."""
    page = io.StringIO()
    console = Console(file=page, width=100, color_system=None, emoji=False, markup=False)
    for (dataset,), rows in groups.filter("primary").partition_by("dataset", as_dict=True).items():
        k = rows["k"][0]
        means = overall.filter(dataset=dataset, metric="ndcg", k=k)
        table = Table("model", f"NDCG@{k}", "served worse (gap)", "training", box=None)
        for model, mean, health in means.select("model", "mean", "health").iter_rows():
            table.add_row(
                Text(model), f"{mean:.4f}", Text(_worse(rows.filter(model=model))), health
            )
        console.print(f"{dataset}: {means['users'][0]:,} users", table, sep="\n")
        small = rows.filter(verdict="too few", model=rows["model"][0])
        if small.height:
            names = [f"{_name(row)} ({row['users']} users)" for row in small.rows(named=True)]
            console.print(f"Too few users to judge: {_first_few(names)}")
        console.print()
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _worse(rows: pl.DataFrame) -> str:
    worse = rows.filter(verdict="worse").sort("gap", maintain_order=True).rows(named=True)
    if worse:
        return _first_few([f"{_name(row)} ({row['gap']:+.3f})" for row in worse])
    return "none shown" if rows["p_adjusted"].count() else "no group could be judged"


def _name(row: dict[str, object]) -> str:
    return str(row["group"]) if " x " in str(row["group"]) else f"{row['grouping']} {row['group']}"


def _first_few(names: list[str]) -> str:
    more = len(names) - _MOST_GROUPS
    return ", ".join(names[:_MOST_GROUPS]) + (f" and {more} more" if more > 0 else "")
