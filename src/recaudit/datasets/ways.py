"""How a user came to an item: through the lists, on their own, or in a slot filled at random."""

from collections.abc import Mapping, Sequence

import polars as pl

from recaudit.errors import InputError
from recaudit.reading.values import as_text
from recaudit.reading.words import word_key

WAYS = pl.Enum(["lists", "own", "random"])
Named = Mapping[str, Sequence[str] | str]  # the column's entry in `values`


class WayColumn:
    """Any value that is not named counts as the user's own, so a misspelt name is refused."""

    def __init__(self, name: str, named: Named | None, place: object) -> None:
        self._name, self._place, self._named = name, place, named or {}
        if not isinstance(self._named, Mapping) or self._named.keys() - set(WAYS.categories):
            raise InputError(
                f"values.{name}: say which values are the lists and which are random slots, as in "
                "{lists: [home], random: [explore]}"
            )
        words = {way: way for way in WAYS.categories} | {
            word: way for way, own in self._named.items() for word in _several(own)
        }
        keys = pl.select(word_key(pl.lit(pl.Series(list(words))))).to_series()
        self._ways = dict(zip(keys, words.values(), strict=True))
        self._seen: dict[str, str] = {}

    def read(self, block: pl.DataFrame) -> pl.Series:
        text = as_text(block["via"])
        distinct = text.unique().drop_nulls().sort().to_frame("text")
        keys = distinct.select("text", key=word_key(pl.col("text"))).rows()
        found = {word: self._ways.get(key, "own") for word, key in keys}
        self._seen |= found
        return text.replace_strict(found, default=None, return_dtype=WAYS)

    def finish(self, required: bool) -> None:
        """A column that was taken only for its name may hold something else."""
        ways = set(self._seen.values())
        lacking = [way for way in self._named if way not in {*ways, "own"}]
        if lacking or (required and ways <= {"own"}):
            what = repr(lacking[0]) if lacking else "'lists' or 'random'"
            raise InputError(
                f"{self._place}: no value of {self._name!r} stands for {what}; its values include "
                f"{', '.join(list(self._seen)[:8])}. Name them, as in `values: "
                f"{{{self._name}: {{lists: [home], random: [explore]}}}}`."
            )


def _several(words: Sequence[str] | str) -> Sequence[str]:
    return [words] if isinstance(words, str) else words
