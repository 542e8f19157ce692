"""No type of column may stop an audit that does not use it."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recaudit

N = 40


def each(make, kind=None):
    return pa.array([make(n) for n in range(N)], kind)


WIDE = pa.decimal256(76, 38)
ODD = {
    "duration": each(lambda n: timedelta(hours=n)),
    "wide": each(lambda n: Decimal(n % 2) / 4, WIDE),
    "wide inside": each(lambda n: [{"x": Decimal(n)}], pa.list_(pa.struct({"x": WIDE}))),
    "decimal": each(lambda n: Decimal(10**37 + n), pa.decimal128(38, 0)),
    "small decimal": each(Decimal, pa.decimal32(5, 2)),
    "clock": each(lambda n: time(n % 24)),
    "far": each(lambda n: 2**62 - n, pa.timestamp("ms")),
    "far day": each(lambda n: 2**31 - 1 - n, pa.date32()),
    "early": each(lambda n: date(1 + n, 1, 1)),
    "zoned": each(lambda n: [datetime(2026, 1, 1)], pa.list_(pa.timestamp("s", "+05:30"))),
    "bytes": each(lambda n: bytes([255, n])),
    "bad text": each(lambda n: bytes([255, n])).view(pa.string()),
    "map": each(lambda n: [("k", n)], pa.map_(pa.string(), pa.int8())),
    "half": each(float, pa.float16()),
    "infinite": each(lambda n: float("inf") if n % 3 else n * 1e306),
    "huge": each(lambda n: (-1) ** n * (1e307 - n * 1e300)),
    "tiny": each(lambda n: n * 5e-324),
    "unsigned": each(lambda n: 2**64 - 1 - n, pa.uint64()),
    "nothing": pa.nulls(N),
    "not numbers": each(lambda n: float("nan")),
    "coded": each(lambda n: n % 3).dictionary_encode(),
    "embedding": each(lambda n: [n, 1.0], pa.list_(pa.float32(), 2)),
    "flag": each(lambda n: n % 2 == 0),
    "no dates": each(lambda n: f"2026-13-{n + 40}"),
}
NOT_IN_PARQUET = {
    "interval": each(lambda n: (1, n, 0), pa.month_day_nano_interval()),
    "view": each(lambda n: [n], pa.list_view(pa.int8())),
    "union": pa.UnionArray.from_sparse(each(lambda n: 0, pa.int8()), [each(int)]),
}
USERS = {"user_id": each(str), "plan": each(lambda n: "ab"[n % 2] * 4)}


def test_in_frames():
    odd = ODD | NOT_IN_PARQUET
    found = recaudit.audit(
        pa.table({"user_id": each(str), "items": each(lambda n: ["x"])} | odd),
        pa.table({"user_id": each(str), "item_id": each(lambda n: "xy"[n % 4 == 0])} | odd),
        pa.table(USERS | odd),
        groups="plan",
    )
    assert found.overall.filter(metric="ndcg")["mean"].item() == pytest.approx(0.75)


def test_in_files_and_a_wide_decimal_can_be_used(write, prepared):
    pq.write_table(pa.table(USERS | ODD), "u.parquet")
    rows = [pa.table({"user_id": each(str), "item_id": [item] * N} | ODD) for item in "xy"]
    pq.write_table(pa.concat_tables(rows), "e.parquet")
    source = {"interactions": {"path": "e.parquet"}, "users": {"path": "u.parquet"}}
    assert set(prepared(source, groups=["wide"]).group_of("wide").values()) == {"0", "0.25"}
