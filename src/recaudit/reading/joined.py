"""Ids that may each be several, joined by a mark with no brackets around them."""

import polars as pl

MARKS = ",|; "
_STRAYS = 0.01  # the share of the ids that may look joined by accident


def look_joined(ids: pl.Series, mark: str) -> pl.Series:
    """Those of these distinct `ids` whose pieces are ids too, or that have a comma and no space.

    `Godfather, The` is one title, unless most of the ids have a comma.
    """
    marked = ids.filter(ids.str.contains(mark, literal=True))
    if marked.is_empty() or (mark == "," and len(marked) > len(ids) / 2):
        return marked
    known = pl.element().str.strip_chars().is_in(ids.implode())
    joined = marked.str.split(mark).list.eval(known).list.all()
    if mark == ",":
        joined |= marked.str.contains(r",\S")
    return marked.filter(joined)


def joining_mark(ids: pl.Series) -> str | None:
    """The mark by which more than a stray few look joined."""
    if not ids.str.contains(f"[{MARKS}]").any():
        return None
    return next((mark for mark in MARKS if len(look_joined(ids, mark)) > _STRAYS * len(ids)), None)
