import gzip
import json
import struct
import sys
import zlib
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from recaudit.errors import InputError
from recaudit.groups import attributes
from recaudit.reading import parts, typed
from recaudit.reading.parts import parts_of
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile
from recaudit.reading.values import as_text


def read(path, *more):
    reader = Reader(TableFile(path=Path(path)), ["user_id"])
    columns = {"user": "user_id"} | {name: name for name in more}
    blocks = [pl.DataFrame(as_text(b[name]) for name in columns) for b in reader.blocks(columns)]
    reader.finish()
    rows = pl.concat(blocks).sort("user")
    return rows.rows() if more else "".join(rows["user"])


@pytest.fixture
def part(write):
    def part(name, users, **more):
        pl.DataFrame({"user_id": list(users), **more}).write_parquet(name, mkdir=True)

    return part


def test_parts_with_no_ending_are_known_by_their_first_bytes(write, part):
    part("t/20260901_101500_00042_abcde", "a")
    write("t/0001_part_00", gzip.compress(b"user_id,n\nb,1\n"))
    write("t/000000_0", '{"user_id": "c"}\n')
    for sidecar in ("manifest", "q-manifest.csv", "q.metadata", "day=1_$folder$", "README.md"):
        write(f"t/{sidecar}", "s3://bucket/t/000000_0\n")
    assert read("t") == "abc"


def test_a_column_is_blank_in_the_parts_that_lack_it(write, part):
    part("t/0.parquet", "a", old=[1])
    part("t/1.parquet", "b", Plan=["free"])
    write("t/2.csv", "plan,user_id\npaid,c\n")
    assert read("t", "plan", "old") == [("a", None, "1"), ("b", "free", None), ("c", "paid", None)]
    write("t/3.csv", "customer,plan\nd,paid\n")
    with pytest.raises(InputError, match=r"3\.csv, line 1: no column 'user_id'.*Other parts"):
        read("t")


def test_a_key_that_comes_late_in_json_is_a_column(write):
    write("t.jsonl", f'{{"user_id": "a", "x": "{"x" * 2**24}"}}\n{{"user_id": "b", "plan": 1}}\n')
    assert read("t.jsonl", "plan") == [("a", None), ("b", "1")]


def test_a_late_column_makes_a_grouping(write, part, prepared):
    write("e.csv", "user_id,item_id\na,x\na,y\nb,x\nb,y\n")
    part("people/0.parquet", "a")
    part("people/1.parquet", "b", gender=["F"])
    found = prepared({"interactions": {"path": "e.csv"}, "users": {"path": "people"}})
    assert found.group_of("gender") == {"a": "unknown", "b": "F"}


@pytest.mark.parametrize("path", ["t", "t/*", "t/*/*.parquet"])
def test_links_are_followed_once_and_a_dangling_one_is_refused(part, path):
    part("t/day=1/0.parquet", "a")
    part("archive/0.parquet", "b")
    Path("t/day=2").symlink_to("../archive")
    Path("t/current").symlink_to("day=1")
    Path("archive/loop").symlink_to("../t")
    assert read(path, "day") == [("a", "1"), ("b", "2")]
    Path("t/day=1/1.parquet").symlink_to("gone")
    with pytest.raises(InputError, match=r"1\.parquet is a link to gone, which is not there"):
        read(path)


def test_a_dangling_link_that_a_glob_would_enter_is_refused(part):
    part("t/day=1/0.parquet", "a")
    Path("t/day=2").symlink_to("unmounted")
    for path in ("t/*/*.parquet", "t/**/*.parquet"):
        with pytest.raises(InputError, match="day=2 is a link to unmounted"):
            read(path)
    assert read("t/day=[1]/*.parquet") == "a"


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ("t/metadata/00001-a.metadata.json", "t is an Iceberg table"),
        ("t/.hoodie/hoodie.properties", "t is a Hudi table"),
        ("t/_spark_metadata/0", "t is the output of a Spark stream"),
        ("t/_temporary/0/part", "has not finished"),
        ("t/data/_started_7", "0.parquet was replaced or never committed"),
        ("t/_delta_log/00000000000000000001.json", "t is a Delta table whose log cannot be read"),
    ],
)
def test_a_folder_that_may_hold_dead_files_is_refused_however_it_is_named(
    write, part, mark, message
):
    part("t/data/0.parquet", "a")
    write(mark, "{}")
    Path("link").symlink_to("t/data")
    for path in (".", "t", "t/data", "t/*/*.parquet", "t/data/0.parquet", "link"):
        with pytest.raises(InputError, match=message):
            read(path)


def test_commit_markers_and_manifests_must_vouch_for_every_part(write, part):
    part("t/new", "a")
    write("t/_committed_2", json.dumps({"added": ["new"], "removed": ["old"]}))
    write("t/_committed_1", json.dumps({"added": ["old"], "removed": []}))
    write("t/manifest", json.dumps({"entries": [{"url": "s3://bucket/t/new"}]}))
    assert read("t") == "a"
    part("t/old", "b")
    with pytest.raises(InputError, match="old was replaced"):
        read("t")
    for marker in Path("t").glob("_committed*"):
        marker.unlink()
    with pytest.raises(InputError, match="old is not in t/manifest"):
        read("t")
    Path("t/new").unlink()
    with pytest.raises(InputError, match="lists the part new, which is not there"):
        read("t")


PEOPLE = pa.table({"user_id": list("abcd"), "day": ["1 %", "1 %", "1 %", None]})


@pytest.mark.parametrize("options", [{}, {"delta.columnMapping.mode": "name"}])
def test_a_delta_table_gives_its_live_rows(part, options):
    write_deltalake("my t", PEOPLE, partition_by=["day"], configuration=options)
    DeltaTable("my t").delete("user_id = 'b'")
    part("my t/day=2/uncommitted.parquet", "z")
    for path in ("my t", "my t/*/*.parquet"):
        assert read(path, "day") == [("a", "1 %"), ("c", "1 %"), ("d", None)]
    assert parts_of(Path("my t"))[-1].name == "00000000000000000001.json"


def test_a_path_inside_a_delta_table_gives_live_rows_too(write):
    write_deltalake("t", PEOPLE, partition_by=["day"])
    (old,) = Path("t").glob("day=1*/*")
    DeltaTable("t").delete("user_id = 'b'")
    assert read(old.parent) == "ac"
    with pytest.raises(InputError, match="only files that its Delta table has deleted"):
        read(old)
    parts_of(old.parent)[0].unlink()
    with pytest.raises(InputError, match="in its Delta table's log, but is not there"):
        read("t")


def test_rows_in_a_deletion_vector_are_gone(write, monkeypatch):
    """`deltalake` reads these and writes none, so the commit follows the protocol by hand."""
    monkeypatch.setattr(typed, "_BLOCK_ROWS", 2)
    write_deltalake("t", PEOPLE, configuration={"delta.enableDeletionVectors": "true"})
    before = parts_of(Path("t"))
    (add,) = (a["add"] for a in map(json.loads, before[-1].read_text().splitlines()) if "add" in a)
    # One Roaring bitmap, with one container, which holds the rows 1 and 2.
    bitmap = struct.pack("<IQIIIHHIHH", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 2)
    size, checksum = struct.pack(">I", len(bitmap)), struct.pack(">I", zlib.crc32(bitmap))
    write(
        "t/deletion_vector_00000000-0000-0000-0000-000000000000.bin",
        b"\1" + size + bitmap + checksum,
    )
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "cardinality": 2}
    actions = [
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": vector | {"sizeInBytes": len(bitmap)}}},
    ]
    write("t/_delta_log/00000000000000000001.json", "\n".join(map(json.dumps, actions)))
    assert read("t") == "ad"
    assert parts_of(Path("t")) != before  # though no data file is new


def test_a_delta_table_names_the_package_that_reads_it(write, monkeypatch):
    write_deltalake("t", PEOPLE)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match="pip install deltalake"):
        read("t")


def test_an_address_is_refused_by_its_text():
    with pytest.raises(InputError, match="`aws s3 sync s3://bucket/events export/`"):
        parts_of(Path("s3://key:secret@bucket/events"))


def test_the_limits_on_parts_and_columns(write, prepared, monkeypatch):
    monkeypatch.setattr(parts, "MOST_PARTS", 2)
    for number in range(3):
        write(f"t/{number}.parquet", "never opened")
    with pytest.raises(InputError, match="more than 2 parts"):
        read("t")
    with pytest.raises(InputError, match="more than 10,000 columns"):
        read(write("wide.csv", ",".join(["user_id", *map(str, range(10_000))])))
    monkeypatch.setattr(attributes, "MOST_OTHER_COLUMNS", 1)
    write("e.csv", "user_id,item_id\na,x\na,y\n")
    write("u.csv", "user_id,p,q,r,gender\na,1,2,3,F\n")
    found = prepared({"interactions": {"path": "e.csv"}, "users": {"path": "u.csv"}})
    assert ("noted", "with 2 columns that are not searched, after the first 1") in found.counts()
