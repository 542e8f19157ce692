"""What a measure adds up to over the items of each slate."""

from typing import NamedTuple

import polars as pl

from recaudit.reading.values import FLAGS, as_text

_TEXTS = pl.List(pl.String)
_NEARLY_ALL = 0.9


class SlateSums(NamedTuple):
    sums: pl.Series
    chosen: pl.Series  # the items that add to them
    wrong: pl.Series  # the rows that have no reading


def slate_sums(own: pl.Series, shown: pl.Series) -> SlateSums:
    """An array holds either some of the slate's items, or a number for each of them."""
    ids, among = (
        (own, shown) if own.dtype == shown.dtype else (own.cast(_TEXTS), shown.cast(_TEXTS))
    )
    sizes, slots = own.list.len().fill_null(0), shown.list.len().fill_null(0)
    strays = (ids.list.set_difference(among).list.len() > 0).fill_null(sizes > 0)
    chosen = ids.list.drop_nulls().list.unique()
    counts = chosen.list.len().fill_null(0)
    # Flags pass for ids where the slates hold the items 0 and 1, but a flag comes many times.
    flagged = (sizes == slots).all() and (counts < sizes).any() and counts.le(2).all()
    if not strays.any() and not flagged:
        return SlateSums(counts.cast(pl.Float64), chosen, strays)
    flags = pl.element().str.to_lowercase().replace_strict(FLAGS, default=None)
    words = pl.element().cast(pl.Float64, strict=False).fill_null(flags)
    numbers = own.cast(_TEXTS).list.eval(words).list.drop_nulls()
    uneven = numbers.list.len().fill_null(0) != slots
    places = numbers.list.eval((pl.element() > 0).arg_true())
    chosen = shown.list.gather(places, null_on_oob=True)
    wrong = min(strays, uneven, key=pl.Series.sum) if strays.any() else uneven
    return SlateSums(numbers.list.sum().fill_null(0), chosen, wrong)


def names_one_item(cells: pl.Series, shown: pl.Series) -> bool:
    """Is a plain column the id of the item that was chosen, and not a number?"""
    rows = pl.DataFrame({"own": as_text(cells), "shown": shown.cast(_TEXTS)}).drop_nulls("own")
    among = rows.select(pl.col("shown").list.contains(pl.col("own"))).to_series()
    return among.sum() > _NEARLY_ALL * rows.height and not rows["own"].is_in(["0", "1"]).all()
