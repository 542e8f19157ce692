from pathlib import Path

import polars as pl
import pytest

from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.settings import InteractionsFile
from recaudit.reading import id_indexes, typed
from recaudit.reading.ids import Ids


@pytest.mark.parametrize("padding", [0, 100])  # few ids in a long list are searched, not hashed
def test_ids_are_matched_as_written(padding):
    known = Ids.of(pl.Series(["7", "007", "é", "NA", *(f"x{n}" for n in range(padding))]))
    ids, order = ["007", "007", "7", "07", "é", "ü", "", "NA", "7"], known.names.to_list()
    assert known.places(pl.Series(ids)).tolist() == [
        order.index(one) if one in order else -1 for one in ids
    ]
    assert known.places(pl.Series([7, 8, 2**62])).tolist() == [order.index("7"), -1, -1]


def test_many_names_are_found_by_their_hashes(monkeypatch):
    monkeypatch.setattr(id_indexes, "_MOST_IN_AN_ENUM", 2)
    known = Ids(pl.Series(["a", "b", "c"]))
    assert known.places(pl.Series(["c", "x", None, "a", "c"])).tolist() == [2, -1, -1, 0, 2]


@pytest.mark.parametrize(
    "items",
    [["x", "y", None, "x", "z", "x"], [["x", "y"], [], None, ["z", None], ["x"], ["y", "x"]]],
)
def test_ids_that_stay_a_dictionary_are_those_read_as_text(items, write, monkeypatch):
    def read():
        source = EventReader([(InteractionsFile(path=Path("e.parquet")), None, None)])
        rows = pl.concat(source.blocks()).rows()
        return (
            rows,
            list(source.users.names),
            list(source.items.names),
            source.book.to_frame().rows(),
        )

    users = ["b", "a", "a", None, "c", "b"] * 10 + [" a", "", "d", "d", "b ", "c"] * 5
    frame = pl.DataFrame({"user_id": users, "item_id": items * 15})
    frame.write_parquet("e.parquet", row_group_size=30, use_pyarrow=True)
    as_text = read()
    monkeypatch.setattr(typed, "_WORTH_A_DICTIONARY", 1)
    monkeypatch.setattr(typed, "_BLOCK_ROWS", 20)
    assert read() == as_text
    assert as_text[1:3] == (["a", "b", "c", "d"], ["x", "y", "z"])
