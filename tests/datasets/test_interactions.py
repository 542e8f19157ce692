from datetime import timedelta
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

from recaudit.datasets.event_reader import EventReader
from recaudit.datasets.interactions import prepare
from recaudit.datasets.settings import Filters, InteractionsFile
from recaudit.errors import InputError
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile
from recaudit.reading.values import NumberColumn
from recaudit.workflow.steps._named import write_named


@pytest.fixture
def read(write):
    def read(rows, *extra, **options):
        path = write("e.csv", ";".join(["user_id", "item_id", *extra]) + "\n" + rows)
        table = InteractionsFile(path=Path(path), **{n: n for n in extra}, **options)
        source = EventReader([(table, None, None)])
        events, book = prepare(source, Filters())
        write_named(Path("rows.parquet"), events.rows, events.names)
        write_named(Path("book.parquet"), book.to_frame(), {"user": source.users.names})
        return pl.read_parquet("rows.parquet"), pl.read_parquet("book.parquet").filter(
            pl.col("rows") > 0
        )

    return read


def test_repeats_keep_the_highest_rating_and_the_first_time(read):
    rows, book = read("b;x;2;9\na;y;;5\nb;x;4,5;30\na;x;1;1\nb;x;3;7\na;y;2;6\n", "rating", "time")
    assert rows.rows() == [("a", "x", 1, 1), ("a", "y", 2, 5), ("b", "x", 4.5, 7)]
    assert book.filter(stage="merged").select("user_id", "rows").rows() == [("a", 1), ("b", 2)]


def test_ids_that_look_alike_stay_distinct(read):
    ids = ["007", "1000", "1e3", "7", "NA", "na"]
    rows, _ = read("".join(f"{id};{id}\n" for id in reversed(ids)))
    assert rows.rows() == [(id, id) for id in ids]


def test_rows_with_a_blank_id_are_counted(read):
    rows, book = read("a;x\n;x\na;\n")
    assert rows.rows() == [("a", "x")]
    assert book.filter(stage="filtered").drop("stage").rows() == [
        (None, "no user id", 1),
        ("a", "no item id", 1),
    ]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("86400", {}),
        ("1970-01-02", {}),
        ("1970/1/2 00:00", {}),
        ("1970-01-02T00:00:00.000Z", {}),
        ("1970-01-02 02:00:00+02:00", {}),
        ("02/01/1970", {"time_format": "%d/%m/%Y"}),
    ],
)
def test_times_become_seconds(read, text, options):
    assert read(f"a;x;{text}\n", "time", **options)[0]["time"].item() == 86400


@pytest.mark.parametrize(
    ("rows", "column", "message"),
    [
        ("a;x;1\na;y;1,234\n", "rating", "e.csv, line 3: '1,234' has two readings"),
        ("a;x;01/02/2024\n", "time", "line 2: '01/02/2024' .* Set `time_format`"),
        ("a;x;01-02-03\n", "time", "line 2: '01-02-03' .* Set `time_format`"),
        ("a;x;2024-01-02\na;y;45000\n", "time", "line 3: '45000' is a number among dates"),
        ("a;x;holdout\n", "part", "line 2: 'holdout' is not a part"),
        ("a;x;\n", "part", "line 2: a blank is not a part"),
        ("a;x;train\nb;x;test\na;x; TEST\n", "part", "lines 2 and 4: .*'a'.*both train and test"),
        ('a;"x\nb;y";1\n', "rating", "line 2: .* is an id with a line break"),
        ("a;x;1700000000\na;y;1700000000000\n", "time", "line 3: .* looks like milliseconds"),
        (";x;1\n", "rating", "no row has both"),
    ],
)
def test_values_that_could_be_misread_are_refused(read, rows, column, message):
    with pytest.raises(InputError, match=message):
        read(rows, column)


def test_all_independent_faults_are_told_at_once(read):
    with pytest.raises(InputError, match=r"e\.csv") as caught:
        read("a;x;good;1\na;y;1;soon\nb;x\n", "rating", "time")
    for fault in ("line 2: 'good'", "line 3: 'soon'", "line 4: 2 fields"):
        assert fault in str(caught.value)


def test_a_short_year_among_long_ones_is_refused(read):
    with pytest.raises(InputError, match="line 3: '01/02/21' has a short year"):
        read("a;x;01/02/2020\na;y;01/02/21\n", "time", time_format="%d/%m/%Y")


def test_a_column_that_shows_its_decimal_mark_is_read(read):
    rows, _ = read("a;x;4,125\na;y;1,5E-05\na;z;4,5\n", "rating")
    assert rows["rating"].to_list() == pytest.approx([4.125, 1.5e-5, 4.5])


def test_ids_that_a_spreadsheet_spoilt_are_counted(read):
    _, book = read("a;9.78014E+12\nb;9.78014E+12\nNULL;x\n")
    warnings = book.filter(stage="warning").group_by("reason").agg(pl.col("rows").sum())
    assert sorted((rows, "NULL" in why, "9.78014E+12" in why) for why, rows in warnings.rows()) == [
        (1, True, False),
        (2, False, True),
    ]


@pytest.mark.parametrize(
    ("cell", "options"),
    [("['x' 'y']", {}), ("{x,y}", {}), ("x,y", {"item_separator": ","})],
)
def test_a_row_may_hold_several_items(read, cell, options):
    rows, book = read(f"a;{cell};[4, 5];7\nb;[];[];7\n", "rating", "time", held_out=True, **options)
    assert rows.rows() == [("a", "x", 4, 7, "test"), ("a", "y", 5, 7, "test")]
    assert book.filter(reason="no item id")["user_id"].to_list() == ["b"]


@pytest.mark.parametrize(
    ("cell", "mark"), [("p,q", ","), ("x, y", ","), ("x|y", "|"), ("x y", " ")]
)
def test_ids_that_may_be_joined_are_refused_until_a_setting_says(read, cell, mark):
    text = f"a;x\nb;y\nc;{cell}\n"
    with pytest.raises(InputError, match=rf"line 4: .* Set `item_separator: '\{mark}'`"):
        read(text)
    assert read(text, item_separator="")[0]["item_id"].to_list() == ["x", "y", cell]


def test_titles_with_commas_are_single_items(read):
    rows, book = read("a;Heat\na;Godfather, The\nb;Toy Story\nb;[REC]\n")
    assert rows["item_id"].to_list() == ["Godfather, The", "Heat", "Toy Story", "[REC]"]
    assert book.filter(stage="warning").is_empty()


@pytest.mark.parametrize(
    "column",
    [
        [timedelta(seconds=90.5), timedelta(days=1), timedelta(seconds=-1)],
        ["0 days 00:01:30.500000", "1 day, 0:00:00", "-1 days +23:59:59"],
        pa.array([(0, 0, 905 * 10**8), (0, 1, 0), (0, 0, -(10**9))], pa.month_day_nano_interval()),
        ["00:01:30.5", "24:00:00", "-00:00:01"],
    ],
)
def test_a_duration_is_its_seconds(column):
    frame = pa.table({"user_id": ["a", "b", "c"], "watched": column})
    reader = Reader(TableFile(path=Path("t")), [], frame=frame)
    (block,) = reader.blocks({"watched": "watched"})
    assert NumberColumn(reader, "watched").read(block, "a time").to_list() == [90.5, 86400, -1]
