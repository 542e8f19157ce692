"""Items' categories and providers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.datasets.settings import ItemFile
from recaudit.errors import InputError
from recaudit.reading.arrays import as_lists, declared_separator, is_bracketed
from recaudit.reading.ids import Coder, Ids
from recaudit.reading.near_misses import add_ids, match, no_match
from recaudit.reading.reader import Reader
from recaudit.reading.records import column_of
from recaudit.reading.values import as_text, require_flat
from recaudit.reading.words import respelt

SCHEMA = pl.Schema(
    {"item_id": pl.String(), "categories": pl.List(pl.String), "provider": pl.String()}
)
KINDS = {"category": "categories", "provider": "provider"}
_NO_VALUE = ["", "null", "none", "nan", "n/a", "\\n", "(no genres listed)"]


def read_items(table: ItemFile, items: Ids, frame: Any = None) -> pl.DataFrame:
    """One row for each item of the table. Several rows for an item join their categories."""
    wanted = {"categories": table.categories, "provider": table.provider}
    reader = Reader(table, [table.item], [name or ours for ours, name in wanted.items()], frame)
    columns = {ours: name or ours for ours, name in wanted.items() if name or reader.has(ours)}
    if not columns:
        raise InputError(
            f"{table.path}: name its column of `categories` or of `provider`; it has "
            f"{reader.header}"
        )
    coder, blocks = Coder(), []
    stored = {
        ours: column_of(reader, name) if ours == "categories" else name
        for ours, name in columns.items()
    }
    for block in reader.blocks({"item": table.item, **stored}):
        add_ids(coder, reader, block, "item", table.item)
        if "provider" in columns:
            require_flat(reader, block, {"provider": columns["provider"]})
        blocks.append(_described(reader, block, columns.get("categories")))
    column = coder.finish()
    places, _ = match(column.values, items, reader, table.item)
    if (places < 0).all():
        raise InputError(no_match(reader, table.item, column.values, items))
    names = items.names.gather(np.maximum(places, 0)).zip_with(
        pl.Series(places >= 0), as_text(column.values)
    )
    rows = _labelled(reader, pl.concat(blocks), table).filter(column.codes >= 0)
    rows = rows.with_columns(item_id=names.gather(column.codes[column.codes >= 0]))
    first = pl.col("provider").drop_nulls().first()
    torn = rows.select(pl.col("provider") != first.over("item_id")).to_series().fill_null(False)
    reader.refuse(rows, torn, "provider", "is a second provider of its item; give each item one")
    reader.finish()
    joined = pl.col("categories").explode(empty_as_null=True).drop_nulls().unique().sort()
    return rows.group_by("item_id").agg(joined, first).sort("item_id").cast(SCHEMA)


def _described(reader: Reader, block: pl.DataFrame, name: str | None) -> pl.DataFrame:
    """`joined` marks the categories that are plain text, and yet to be split."""
    blank = pl.repeat(None, block.height, dtype=pl.String, eager=True)
    lists, joined = blank.cast(pl.List(pl.String)), pl.lit(False)
    if name:
        lists = as_lists(
            reader, block, "categories", name, separator="", ordered=False, of="category"
        )
        if not block["categories"].dtype.is_nested():
            joined = pl.lit(~is_bracketed(as_text(block["categories"])))
    return block.select(
        "line",
        categories=lists.cast(pl.List(pl.String)),
        joined=joined,
        provider=as_text(block.get_column("provider", default=blank)),
    )


def _labelled(reader: Reader, rows: pl.DataFrame, table: ItemFile) -> pl.DataFrame:
    """With text split into categories, and each category and provider in its usual spelling."""

    def present(text: pl.Expr) -> pl.Expr:
        text = text.str.strip_chars()
        return pl.when(~text.str.to_lowercase().is_in(_NO_VALUE)).then(text)

    rows = rows.with_columns(text=pl.when("joined").then(pl.col("categories").list.first()))
    split = pl.col("text").str.split(_separator(reader, rows, table))
    rows = rows.select(
        "line",
        categories=pl.coalesce(split, "categories").list.eval(present(pl.element())),
        provider=present(pl.col("provider")),
    )
    categories = respelt(rows["categories"].explode(empty_as_null=True))
    return rows.with_columns(
        pl.col("categories").list.eval(pl.element().replace(categories)),
        pl.col("provider").replace(respelt(rows["provider"])),
    )


def _separator(reader: Reader, rows: pl.DataFrame, table: ItemFile) -> str:
    """`Comedy,Drama` is two categories, but `Home, Garden & Tools` could be one."""
    given = table.category_separator or declared_separator(reader, table.categories or "categories")
    text = rows["text"]
    if given or text.str.contains("|", literal=True).any():
        return given or "|"
    for mark in ",;":
        if text.str.contains(mark, literal=True).any():
            why = (
                f"may be one category or several. Set `category_separator: '{mark}'` for several, "
                "or `category_separator: '|'` for one"
            )
            doubtful = text.str.contains(rf"{mark}\s|\d{mark}\d{{3}}").fill_null(False)
            reader.refuse(rows, doubtful, "text", why)
            return mark
    return "|"


@dataclass(frozen=True, eq=False)
class Labelling:
    """Which item has which category, or which provider."""

    labels: pl.Series
    shares: sparse.csr_array  # items x labels; a labelled item's row adds up to 1

    @classmethod
    def of(cls, table: pl.DataFrame | None, kind: str, items: pl.Series) -> Self | None:
        """Over `items`, in that order. None if no item has such a label."""
        if table is None:
            return None
        pairs = table.select("item_id", label=KINDS[kind])
        pairs = (
            pairs.explode("label", empty_as_null=True) if kind == "category" else pairs
        ).drop_nulls()
        if pairs.is_empty():
            return None
        labels = Ids.of(pairs["label"])
        pairs = items.to_frame("item_id").with_row_index("item").join(pairs, "item_id")
        rows = pairs["item"].to_numpy().astype(np.int32)
        shares = (1 / np.bincount(rows)[rows], (rows, labels.places(pairs["label"])))
        return cls(labels.names, sparse.csr_array(shares, (len(items), len(labels))))
