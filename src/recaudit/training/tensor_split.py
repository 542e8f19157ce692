"""A split's text ids as tensor indices, and lists back as text ids."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from torch import Tensor

from recaudit.core.chance import held_back
from recaudit.core.run_files import LISTS
from recaudit.errors import InputError
from recaudit.models.interactions import Interactions
from recaudit.training.loop import Epoch
from recaudit.training.ranking import Lists


@dataclass(frozen=True)
class Split:
    """Indices follow the ids' order as text, which makes that order the rule for ties."""

    user_ids: pa.Array
    item_ids: pa.Array
    train: Interactions
    valid: Interactions
    test: Interactions
    repeats: bool = False  # may a user's own items be listed?

    @classmethod
    def read(cls, path: Path, device: torch.device | str = "cpu", repeats: bool = False) -> Self:
        columns = ["user_id", "item_id", "part"]
        table = pq.ParquetFile(path, read_dictionary=columns).read(columns)
        split = cls.from_table(table, device)
        if not len(split.train):
            raise InputError(f"{path}: no row is for training, so only own lists can be audited")
        return replace(split, repeats=repeats)

    @classmethod
    def from_table(cls, table: pa.Table, device: torch.device | str = "cpu") -> Self:
        user_ids, users = _encode(table["user_id"])
        item_ids, items = _encode(table["item_id"])
        names, parts = _encode(table["part"])
        found = {name: parts == code for code, name in enumerate(names.to_pylist())}
        train, valid, test = (
            Interactions.from_pairs(users[keep], items[keep], len(user_ids), len(item_ids)).to(
                device
            )
            for keep in (found.get(name, parts < 0) for name in ("train", "valid", "test"))
        )
        return cls(user_ids, item_ids, train, valid, test)

    def for_validation(self, seed: int) -> tuple[Interactions, Interactions]:
        """Rows to fit and rows to validate on, which are held back if there is no `valid` part."""
        if len(self.valid):
            return self.train, self.valid
        held = torch.from_numpy(held_back(len(self.train), seed)).to(self.train.device)
        return self.train.where(~held), self.train.where(held)

    def table(self, lists: Lists) -> pa.Table:
        users, items, scores = (part.cpu().numpy() for part in lists)
        row, place = np.nonzero(items >= 0)
        columns = [
            self.user_ids.take(_arrow(users[row])),
            _arrow((place + 1).astype(np.int32)),
            self.item_ids.take(_arrow(items[row, place])),
            _arrow(scores[row, place].astype(np.float32)),
        ]
        return pa.Table.from_arrays(columns, schema=LISTS)


def history_table(history: list[Epoch]) -> pa.Table:
    columns = np.array(history, dtype=np.float64).T.copy()  # None becomes NaN, and then null
    arrays = [_arrow(column) for column in columns]
    arrays = [pc.if_else(pc.is_nan(array), pa.nulls(len(array)), array) for array in arrays]
    return pa.Table.from_arrays([arrays[0].cast(pa.int64()), *arrays[1:]], names=Epoch._fields)


def _arrow(values: np.ndarray) -> pa.Array:
    # `pa.array` would import pandas, which costs every job a third of a second.
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def _encode(column: pa.ChunkedArray) -> tuple[pa.Array, Tensor]:
    """The distinct values in order, and each row's index among them."""
    encoded = column.dictionary_encode().combine_chunks()
    values = encoded.dictionary.cast(pa.string())
    order = pc.sort_indices(values)
    ranks = torch.tensor(np.from_dlpack(order).argsort())
    codes = torch.tensor(np.from_dlpack(encoded.indices.cast(pa.int64())))
    return values.take(order), ranks[codes]
