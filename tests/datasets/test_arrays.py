import json
import uuid
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recaudit.errors import InputError
from recaudit.reading.arrays import as_lists, holds_arrays
from recaudit.reading.reader import Reader
from recaudit.reading.records import column_of
from recaudit.reading.settings import TableFile


def lists(cells, name="recs", **options):
    reader = Reader(TableFile(path=Path("t")), [], frame=pa.table({"recs": cells}))
    (block,) = reader.blocks({"item": column_of(reader, name)})
    found = as_lists(reader, block, "item", name, **options)
    reader.finish()
    return found.cast(pl.List(pl.String)).to_list()


@pytest.mark.parametrize(
    "cell",
    [
        '["12","7"]',
        "[\n  12,\n  7\n]",
        "['12', '7']",
        "('12', '7')",
        "(12, 7)",
        "[np.int64(12), np.str_('7')]",
        "[12  7]",
        "[12.  7.]",
        "['12'\n '7']",
        "array([12,  7], dtype=int32)",
        "tensor([12,  7], device='cuda:0')",
        "{12,7}",
        '{"12",7}',
        "[0:1]={12,7}",
        "12,7",
        "12, 7,",
        '{"items": [12, 7]}',
        '{"12": 0.9, "7": 0.5}',
        "{12: 0.9, 7: 0.5}",
        '[{"score": 0.5, "item_id": 7}, {"score": 1, "item_id": "12"}]',
        "[{'rank': 10, 'sku': '7'}\n {'rank': 9, 'sku': '12'}]",
        "[Row(movieId=12, rating=4.9), Row(movieId=7, rating=4.1)]",
        [12, 7],
        [{"rank": 2, "item_id": 7}, {"rank": 1, "item_id": 12}],
        [{"score": 0.5, "id": 1, "product_id": 12}, {"score": 0.5, "id": 2, "product_id": 7}],
        [{"score": 0.9, "position": 1, "game": 7}, {"score": 0.1, "position": 0, "game": 12}],
        {"list": [{"element": 12}, {"element": 7}]},
        {"list": [{"element": {"item": 7, "pos": 2}}, {"element": {"item": 12, "pos": 1}}]},
    ],
    ids=str,
)
def test_every_form_gives_the_same_list(cell):
    assert lists([cell]) == [["12", "7"]]


def postgres(words):
    escaped = (word.replace("\\", "\\\\").replace('"', '\\"') for word in words)
    return "{" + ",".join(w if w.replace("'", "a").isalnum() else f'"{w}"' for w in escaped) + "}"


PRINTERS = [json.dumps, repr, lambda words: str(np.array(words)), postgres]
words = st.text("ab7é,'\"\\ []{}():", max_size=3).map("x{}y".format) | st.just("x7")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(words, max_size=20), min_size=1, max_size=4), st.sampled_from(PRINTERS))
def test_ids_survive_whatever_punctuation_they_hold(rows, printer):
    assert lists(list(map(printer, rows))) == rows


def test_the_forms_of_sql_engines_and_missing_values():
    cells = ["[Children's, Toy Story (1995)]", "[a, 'b, c']", "{a,NULL}", '["a", null]', "NULL"]
    assert lists(cells) == [
        ["Children's", "Toy Story (1995)"],
        ["a", "b, c"],
        ["a", None],
        ["a", None],
        None,
    ]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (str(np.arange(2000)), "row 0: .* shortened"),
        (str(np.arange(2000).astype(str)), "shortened"),
        (str(np.array([123456789012.0, 5])), "printed as floats"),
        ('["a", "b', "cut off"),
        ('["a", "b]', "cut off"),
        ("[('a', 0.9), ('b', 0.8)]", "no field names"),
        ('{"(a,0.9)","(b,0.8)"}', "no field names"),
        ("[{a, 0.9}, {b, 0.8}]", "no field names"),
        ("{{a,b},{c,d}}", "no field names"),
        pytest.param("[" * 5000 + "]" * 5000, "nested", id="deep"),
        ("{'a', 'b'}", "a set"),
        ("{1, 2}", "a set"),
        ('[{"item": "a"}, "b"]', "among arrays of records"),
        ([["a"]], "nested arrays"),
        ([{"a": 1, "b": 2}], r"fields 'a', 'b'.*`recs\.a`"),
        ([{"item": "a", "rank": 1}, {"item": "b", "rank": None}], "no number as its 'rank'"),
        ([{"item": "a", "ml_score": 1}, {"item": "b", "ml_score": 2}], "`score: ml_score`"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_has_no_single_reading_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        lists([cell])


def test_a_field_can_be_named_and_a_set_serves_where_order_does_not_matter():
    assert lists([[{"a": 1, "b": 2}]], "recs.b") == [["2"]]
    assert lists(["{'a', 'b'}", "{1, 2}"], ordered=False) == [["a", "b"], ["1", "2"]]
    with pytest.raises(InputError, match=r"no column 'recs\.b'"):
        lists([[1]], "recs.b")


def test_an_array_of_uuids_is_their_text():
    key = uuid.UUID(int=2**127 + 5)
    assert lists(pa.array([[key.bytes]], pa.list_(pa.binary(16)))) == [[str(key)]]


def test_ids_in_brackets_are_not_arrays():
    assert not holds_arrays(pl.Series(["{6F9619FF-8B86-D011-B42D-00C04FC964FF}"]))
    assert not holds_arrays(pl.Series(["[REC]", "[REC] 2", "(500) Days of Summer"]))
