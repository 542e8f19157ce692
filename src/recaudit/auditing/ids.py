"""From ids to their places in a list of ids."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def places(ids: pl.Series, listed: pl.Enum) -> NDArray[np.int32]:
    """Each id's place in `listed`, which is sorted. Other ids get the place past the end."""
    runs = ids.rle().struct.unnest()  # a user's rows come together, and a lookup is dear
    wanted, known = runs["value"], listed.categories
    if len(wanted) * 4 < len(known):  # a cast first hashes all of `listed`, on every call
        found = known.search_sorted(wanted).clip(upper_bound=len(known) - 1)
        found = found.set(known[found] != wanted, None)
    else:
        found = wanted.cast(listed, strict=False).to_physical()
    return np.repeat(found.cast(pl.Int32).fill_null(len(known)).to_numpy(), runs["len"].to_numpy())


def distinct(ids: pl.Series) -> pl.Series:
    """Sorted, which fixes the order of users and items whatever the order of the rows."""
    return ids.rle().struct.field("value").unique().sort().alias(ids.name)
