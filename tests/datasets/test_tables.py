import bz2
import csv
import gzip
import io
import lzma
import struct
import uuid
import zipfile
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recaudit.errors import InputError
from recaudit.reading import delimited, typed
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile
from recaudit.reading.values import as_text

CLEAN = "user_id,item_id,note\n007,NA,a\n7,1e3,b\nZoë,null,c\n"
ROWS = [("007", "NA"), ("7", "1e3"), ("Zoë", "null")]


def read(path, **options):
    reader = Reader(TableFile(path=Path(path), **options), ["user_id", "item_id"])
    blocks = reader.blocks({"user": "user_id", "item": "item_id"})
    rows = [block.with_columns(as_text(block["user"]), as_text(block["item"])) for block in blocks]
    reader.finish()
    return pl.concat(rows), reader.skipped


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " ", ", ", " ; ", "   ")),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace("\n", ",\n").replace("note,", "note"),
        pytest.param(CLEAN.replace(",b", ',"' + "review " * 50_000 + '"'), id="a long field"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("user_id,item_id", " User ID ,ITEM-ID"),
        CLEAN.replace(",", ";").replace("note", "price, net"),
        'Export of "user_id", 2025;;\n\n' + CLEAN,
        CLEAN.replace("7,1e3,b", '"7", "1e3","b,\n""c"""'),
        CLEAN.replace("7,1e3", "user_id,item_id,note\n7,1e3"),
        CLEAN.replace("_id", "_id:token").replace(",", "\t"),
    ],
)
def test_other_ways_to_save_a_file_give_the_same_rows(write, text):
    assert read(write("t.csv", text))[0].drop("line").rows() == ROWS


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("t [1].tsv.gz", gzip.compress(CLEAN.encode(), mtime=0), {}),
        ("t.csv", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("t.csv", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("t.dat", CLEAN.replace(",", "::"), {"separator": "::"}),
        ("t.csv", "\ufeff" + CLEAN.partition("\n")[2], {"columns": ["user_id", "item_id", "x"]}),
    ],
    ids=["gzip", "cp1252", "utf-16", "long separator", "no header"],
)
def test_settings_describe_other_files(write, name, content, options):
    assert read(write(name, content), **options)[0].drop("line").rows() == ROWS


def test_typed_parquet_ids_become_their_text(tmp_path, monkeypatch):
    monkeypatch.setattr(typed, "_BLOCK_ROWS", 2)
    frame = pl.DataFrame({"Item_ID": [18.0, float("nan"), 2.5], "user_id": [2**62 + 1, 2, 3]})
    frame.write_parquet(path := tmp_path / "t [1].parquet")
    assert read(path)[0].rows() == [(1, str(2**62 + 1), "18"), (2, "2", None), (3, "3", "2.5")]


def zipped(path, text):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("inner.csv", text)


def through_arrow(path, text):
    with pa.output_stream(path) as stream:
        stream.write(text.encode())


FRAME = pl.read_csv(CLEAN.encode(), infer_schema=False)
WRITERS = {
    "csv.bz2": lambda path: path.write_bytes(bz2.compress(CLEAN.encode())),
    "csv.xz": lambda path: path.write_bytes(lzma.compress(CLEAN.encode())),
    "csv.zst": lambda path: through_arrow(path, CLEAN),
    "zip": lambda path: zipped(path, CLEAN),
    "jsonl": FRAME.write_ndjson,
    "feather": FRAME.write_ipc,
    "xlsx": FRAME.write_excel,
}


@pytest.mark.parametrize("ending", WRITERS)
def test_other_formats_give_the_same_rows(tmp_path, ending):
    WRITERS[ending](path := tmp_path / f"t.{ending}")
    assert read(path)[0].drop("line").rows() == ROWS


@pytest.mark.parametrize("pattern", ["events", "events/**/*.parquet"])
def test_a_folder_as_spark_writes_it(write, pattern):
    for number, (user, item) in enumerate(ROWS):
        part = f"events/n={number}/item_id={item}/part-0.snappy.parquet"
        pl.DataFrame({"user_id": [user]}).write_parquet(part, mkdir=True)
    for marker in ("_SUCCESS", "n=0/.part-0.snappy.parquet.crc", "_temporary/0/part-9.parquet"):
        write(f"events/{marker}", b"\xff")
    assert read(pattern)[0].drop("line").rows() == ROWS


def test_uuids_and_decimals_are_their_usual_text_and_other_columns_never_matter(tmp_path):
    key, india = uuid.UUID(int=2**127 + 5), timezone(timedelta(hours=5, minutes=30))
    columns = {
        "user_id": pa.array([key.bytes], pa.uuid()),
        "item_id": pa.array([Decimal(42)], pa.decimal128(38, 0)),
        "at": [datetime(2026, 1, 1, tzinfo=india)],
        "blob": [b"\xff"],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet")[0].drop("line").rows() == [(str(key), "42")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "t.csv is empty"),
        ("t.csv", "user_id,item_id\n\n", "t.csv is empty: it has no rows"),
        ("t.csv", "user_id;sku\n1;2\n", "line 1: no column 'item_id'; .* 'user_id', 'sku'"),
        ("t.csv", "user_id,item_id,Item ID\n1,2,3\n", "more than one column is named 'item_id'"),
        ("t.csv", CLEAN + "\n1,2\n", "t.csv, line 6: 2 fields where 3"),
        ("t.csv", CLEAN + '1,2,"x\ny"\n1,2,3,4\n', "t.csv, line 7: 4 fields where 3"),
        ("t.csv", CLEAN + '1,2,"open\n3,4,x\n', "t.csv, line 5: a quote does not close"),
        ("t.csv", CLEAN + '1,"weird al" y,x\n', "line 5: .*quote: ''"),
        ("t.csv", CLEAN.encode("cp1252"), "t.csv is not utf-8 text.*set `encoding`"),
        ("t.csv", "user_id,item_id\n1,2".encode("utf-16-le"), "set `encoding`"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "t.csv.gz cannot be read"),
        ("t.dat", "1::2::3\n4::5::6\n", "Set `separator: '::'`"),
        (
            "t.db",
            b"\x9c" * 8 + b"DUCK\xe7\x03" + bytes(20),
            "is a DuckDB database; .*COPY events TO",
        ),
        ("t", b"SQLite format 3" + bytes(20), "is a SQLite database; .*sqlite3 -header"),
        ("t.jsonl", '{"user_id": 1, "item_id": 2}\n\n{"user_id": 1\n', "line 3, is not JSON"),
        ("t.parquet", CLEAN, "t.parquet cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_place_and_cause(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_skipped_lines_are_counted(write):
    rows, skipped = read(write("t.csv", CLEAN + "1,2\n\n8,9,x\n"), malformed="skip")
    assert rows["line"].to_list() == [2, 3, 4, 7]
    assert +skipped == {"malformed line": 1}


cells = st.text('ab,"\n; 0', max_size=4).map("x{}y".format)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.integers(1, 40))
def test_rows_survive_wherever_a_block_ends(tmp_path_factory, rows, block):
    text = io.StringIO()
    csv.writer(text).writerows([("user_id", "item_id"), *rows])
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text(text.getvalue(), newline="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_CHARACTERS", block)
        assert read(path)[0].drop("line").rows() == rows


def test_parquets_intervals_are_months_days_and_milliseconds():
    """DuckDB writes them and Arrow cannot, so these are the format's bytes."""
    cells = [None, None, struct.pack("<3I", 0, 1, 90_500), struct.pack("<3I", 1, 0, 0)]
    seconds = typed._from_intervals(pa.array(cells, pa.binary(12))[1:])
    assert seconds.to_list() == [None, 86_490.5, 30 * 86_400]
