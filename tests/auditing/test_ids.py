import polars as pl
import pytest
from recaudit.auditing.ids import distinct, places


@pytest.mark.parametrize("padding", [0, 100])  # few ids in a long list are searched, not hashed
def test_ids_are_matched_as_written(padding):
    listed = distinct(pl.Series(["7", "007", "é", "NA", *(f"x{n}" for n in range(padding))]))
    ids = ["007", "007", "7", "07", "é", "ü", "", "NA", "7"]
    order = listed.to_list()
    expected = [order.index(one) if one in order else len(order) for one in ids]
    assert places(pl.Series(ids), pl.Enum(listed)).tolist() == expected
