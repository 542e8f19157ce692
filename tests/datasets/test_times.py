from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from recaudit.errors import InputError
from recaudit.reading.reader import Reader
from recaudit.reading.settings import TableFile
from recaudit.reading.times import TimeColumn

NOON = datetime(2026, 9, 1, 12, tzinfo=UTC).timestamp()
LOCAL_NOON = NOON + 7 * 3600


def column(source, time_format=None):
    """Of a file or a frame's values, where the clocks are seven hours behind UTC."""
    frame = None if isinstance(source, Path) else pd.DataFrame({"at": source})
    table = TableFile(path=source if frame is None else Path("t"), time_format=time_format)
    reader = Reader(table, ["at"], frame=frame)
    times = TimeColumn(reader, "America/Los_Angeles")
    found = pl.concat(map(times.read, reader.blocks({"time": "at"}))).to_list()
    times.finish()
    reader.finish()
    return found, times


def seconds(source, time_format=None):
    return column(source, time_format)[0]


@pytest.mark.parametrize(
    ("text", "time_format"),
    [
        ("2026-09-01 12:00:00 GMT", None),
        ("2026-09-01 14:00:00.000 Europe/Paris", None),
        ("2026-09-01T14:00+02:00[Europe/Paris]", None),
        ("2026-09-01 05:00:00 PDT", None),
        ("20260901T120000Z", None),
        ("01/09/2026 12:00 UTC", "%d/%m/%Y %H:%M %Z"),
        ("01/09/2026 12:00 UTC", "%d/%m/%Y %H:%M UTC"),
        ("Tue Sep 01 12:00:00 GMT 2026", "%a %b %d %H:%M:%S %Z %Y"),
        ("01/09/2026 21:00 Asia/Tokyo", "%d/%m/%Y %H:%M %Z"),
        ("2026-09-01T12:00:00Z", "%Y-%m-%dT%H:%M:%SZ"),
        ("01/09/2026 14:00+02:00", "%d/%m/%Y %H:%M+02:00"),
        (str(int(NOON)), "%s"),
        (NOON, "%s"),
    ],
)
def test_a_zone_in_the_value_wins_over_the_setting(text, time_format):
    assert seconds([text], time_format) == [NOON]


def test_an_abbreviation_counts_only_as_the_settings_own():
    first, second = seconds(["2026-11-01 01:30 PDT", "2026-11-01 01:30 PST"])
    assert second - first == 3600
    for text, time_format in [
        ("2026-09-01 12:00 IST", None),
        ("2026-09-01 12:00 Mars/Base", None),
        ("01/09/2026 12:00 CST", "%d/%m/%Y %H:%M %Z"),
    ]:
        with pytest.raises(InputError, match=r"row 0: .* zone that is unknown or ambiguous"):
            seconds([text], time_format)


def test_int96_is_utc_and_reaches_far_years(tmp_path):
    moments = [datetime(2026, 9, 1, 12), datetime(9999, 12, 31), datetime(1500, 1, 1)]
    path = tmp_path / "t.parquet"
    table = pa.table({"at": moments})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert seconds(path) == [moment.replace(tzinfo=UTC).timestamp() for moment in moments]
    pq.write_table(table[:1], path)
    assert seconds(path) == [LOCAL_NOON]


def test_a_workbook_keeps_its_hours_and_its_hidden_sheets_to_itself(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "d/m/yy h:mm"}) as book:
        hidden, shown = book.add_worksheet(), book.add_worksheet()
        hidden.write_column(0, 0, ["at", datetime(2020, 1, 1)])
        shown.write_column(0, 0, ["at", datetime(2026, 9, 1), datetime(2026, 9, 1, 12)])
        shown.activate()
        hidden.hide()
    assert seconds(tmp_path / "t.xlsx") == [LOCAL_NOON - 12 * 3600, LOCAL_NOON]


def test_each_of_a_frames_objects_keeps_its_own_hour_and_zone():
    mixed = [date(2026, 9, 1), datetime(2026, 9, 1, 12), datetime(2026, 9, 1, 12, tzinfo=UTC)]
    assert seconds(pd.Series(mixed, dtype=object)) == [LOCAL_NOON - 12 * 3600, LOCAL_NOON, NOON]


@pytest.mark.parametrize("number", [2026090112, 202609011200, 20260901120000, 20260901120000000])
@pytest.mark.parametrize("kind", [int, str])
def test_compact_dates_are_dates(number, kind):
    found, times = column([kind(number)])
    assert found == [LOCAL_NOON]
    assert times.value_of(datetime(2026, 9, 1, 12)) == times.value_of(202609011200.0) == LOCAL_NOON


def test_counts_stay_counts_and_a_stray_one_among_compact_dates_is_refused():
    counts = list(range(20_260_000, 20_262_000))
    assert seconds(counts) == counts
    with pytest.raises(InputError, match="row 2: '0' is a number among dates"):
        seconds([20260901, 20260902, 0])


def test_rounded_times_are_refused():
    with pytest.raises(InputError, match="stored as float32"):
        seconds(np.float32([NOON]))
    with pytest.raises(InputError, match="a spreadsheet has rounded"):
        seconds(["1.78826E+12"])
    assert seconds(np.float32([1, 2.5])) == [1, 2.5]
