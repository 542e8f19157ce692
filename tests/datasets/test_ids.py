import polars as pl
import pytest

from recaudit.reading.ids import Ids


@pytest.mark.parametrize("padding", [0, 100])  # few ids in a long list are searched, not hashed
def test_ids_are_matched_as_written(padding):
    known = Ids.of(pl.Series(["7", "007", "é", "NA", *(f"x{n}" for n in range(padding))]))
    ids, order = ["007", "007", "7", "07", "é", "ü", "", "NA", "7"], known.names.to_list()
    assert known.places(pl.Series(ids)).tolist() == [
        order.index(one) if one in order else -1 for one in ids
    ]
    assert known.places(pl.Series([7, 8, 2**62])).tolist() == [order.index("7"), -1, -1]
