"""The values of a column of words: which are one value, and which only look it."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from recaudit.core.group_names import UNKNOWN
from recaudit.groups.groupings import Grouping
from recaudit.groups.settings import Values
from recaudit.reading.ids import coded
from recaudit.reading.values import as_text
from recaudit.reading.words import usual_spellings, word_key

_SYNONYMS = (
    {"f", "female", "woman", "women", "w"},
    {"m", "male", "man", "men"},
    {"yes", "y", "true"},
    {"no", "n", "false"},
)


def categories(name: str, values: pl.Series, setting: Values | None) -> Grouping:
    """Values that differ in case or by `.0` are one group, named by the commonest spelling.

    The groups that `setting` names come first, in its order. The codes are those of `values`.
    """
    if setting is None and isinstance(values.dtype, pl.Enum):
        setting = tuple(values.dtype.categories)
    column = coded(values)
    text = pl.col("text")
    distinct = pl.DataFrame(
        {
            "text": as_text(column.values),
            "rows": np.bincount(column.codes, minlength=len(column.values)),
        }
    ).with_columns(key=word_key(text))
    merges = setting if isinstance(setting, dict) else dict.fromkeys(setting or (), ())
    listed = pl.DataFrame(
        [
            (place, group, word)
            for place, (group, words) in enumerate(merges.items())
            for word in (group, *([words] if isinstance(words, str) else words))
        ],
        {"place": pl.Int64, "group": pl.String, "text": pl.String},
        orient="row",
    ).select("place", "group", key=word_key(text))
    names = (
        usual_spellings(distinct)
        .join(listed.unique("key", keep="first"), "key", "left")
        .with_columns(pl.col("group").fill_null(pl.col("spelling")))
        .sort("place", pl.col("key").cast(pl.Float64, strict=False), "key", nulls_last=True)
    )
    groups = [
        *names["group"].filter(names["group"] != UNKNOWN).unique(maintain_order=True),
        UNKNOWN,
    ]
    group = distinct["key"].replace_strict(names["key"], names["group"], return_dtype=pl.String)
    codes = group.cast(pl.Enum(groups)).to_physical().to_numpy().astype(np.int32)
    return Grouping(name, groups, codes.take(column.codes))


def look_alikes(groups: Sequence[str]) -> Iterator[list[str]]:
    """Sets of groups that may be one: known synonyms, and words that differ in punctuation."""
    alike: dict[str, list[str]] = {}
    for group in groups:
        bare = re.sub(r"(?<=[^\W\d])[\s._-]+", "", group.lower())
        alike.setdefault(next((min(one) for one in _SYNONYMS if bare in one), bare), []).append(
            group
        )
    return (names for names in alike.values() if len(names) > 1)
