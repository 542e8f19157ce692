"""Text, numbers and parts from a table's columns. A value that could be misread is refused."""

from collections.abc import Mapping

import polars as pl

from recaudit.reading.reader import Reader

PARTS = pl.Enum(["train", "valid", "test"])
_PART_NAMES = {name: name for name in ("train", "valid", "test")} | {
    "training": "train",
    "validation": "valid",
    "val": "valid",
    "dev": "valid",
    "testing": "test",
}
NO_VALUE = ["null", "na", "n/a", "#n/a", "nan", "nat", "none", "\\n", "-"]
FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_DURATION = r"^(?:(-?[0-9]+) days?,? )?([+-]?)([0-9]+):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)$"
_OTHER = {".": ",", ",": "."}


def as_text(column: pl.Series) -> pl.Series:
    """Typed values as a text file would hold them."""
    text = column.cast(pl.String)
    if column.dtype.is_float() or column.dtype.is_decimal():
        # pandas stores whole numbers as floats once one is missing.
        return text.str.replace(r"\.0+$", "")
    return text


def joined(blocks: list[pl.Series]) -> pl.Series:
    """Parts may give one column different types."""
    if len(blocks) == 1:
        return blocks[0]
    kinds = {block.dtype for block in blocks if block.count()}
    if len(kinds) != 1:
        return pl.concat(map(as_text, blocks))
    kind = kinds.pop()
    return pl.concat(
        block if block.count() else pl.Series(block.name, [None] * len(block), kind)
        for block in blocks
    )


def require_flat(reader: Reader, block: pl.DataFrame, columns: Mapping[str, str]) -> None:
    """Stop here if a column holds arrays or records. `columns` gives each one's name in the
    file."""
    flat = [is_flat(reader, block, *pair) for pair in columns.items()]
    if not all(flat):
        reader.finish()


def is_flat(reader: Reader, block: pl.DataFrame, column: str, name: str) -> bool:
    kind = block[column].dtype
    if unusable := kind.is_nested():
        reader.note(
            column, f"{reader.table.path}: column {name!r} holds {kind}; give one value to a row"
        )
    return not unusable


def unread(text: pl.Series, values: pl.Series) -> pl.Series:
    """Where a value was written and not understood."""
    failed = values.is_null() & text.is_not_null()
    return failed & ~as_text(text).str.to_lowercase().is_in(NO_VALUE) if failed.any() else failed


def _clock_seconds(text: pl.Series) -> pl.Series:
    """Durations as pandas, Python, Postgres and spreadsheets write them: `1 days 02:03:04.5`."""
    days, sign, hours, minutes, seconds = text.str.extract_groups(_DURATION).struct.unnest()
    clock = hours.cast(pl.Float64) * 3600 + minutes.cast(pl.Float64) * 60 + seconds.cast(pl.Float64)
    clock = (-clock).zip_with(sign == "-", clock)
    return days.cast(pl.Float64).fill_null(0) * 86400 + clock


class NumberColumn:
    """Reads one column's numbers. `4,125` has two readings, until `4,5` shows the decimal mark."""

    def __init__(self, reader: Reader, column: str) -> None:
        self.reader, self.column = reader, column
        self._shown: set[str] = set()
        self._doubts: dict[str, pl.DataFrame] = {}

    def parse(self, block: pl.DataFrame) -> pl.Series:
        """Null for what is not a finite number."""
        text, mark = block[self.column], self.reader.table.decimal
        if text.dtype.is_numeric() or text.dtype == pl.Boolean:
            numbers = text.cast(pl.Float64)
        else:
            text = text.cast(pl.String)
            numbers = text.cast(pl.Float64, strict=False)
            plain = numbers.null_count() == text.null_count()
            if mark == "," or not plain or self.reader.header.separator == ";" or self._shown:
                numbers = self._marked(block, text.str.replace("−", "-", literal=True), mark)
        odd = ~numbers.is_finite().fill_null(True)
        return numbers.set(odd, None) if odd.any() else numbers

    def read(self, block: pl.DataFrame, what: str, required: bool = False) -> pl.Series:
        numbers = self.parse(block)
        wrong = unread(block[self.column], numbers)
        if wrong.any():
            text = as_text(block[self.column])
            flags = text.str.to_lowercase().replace_strict(FLAGS, default=None)
            numbers = numbers.fill_null(flags).fill_null(_clock_seconds(text))
            wrong &= numbers.is_null()
        why = f"is not {what}: write a plain number, such as 1234.5"
        self.reader.refuse(block, wrong, self.column, why)
        if required:
            blank = numbers.is_null() & ~wrong
            self.reader.refuse(block, blank, self.column, f"where the {self.column} should be")
        return numbers

    def finish(self) -> None:
        commas = "," in self._shown or self.reader.header.separator == ";"
        for mark, row in self._doubts.items():
            if mark not in self._shown and (mark == "," or commas):
                why = (
                    f"has two readings. Set `decimal: '{mark}'` beside the file's `path` if that "
                    f"is a fraction, or `decimal: '{_OTHER[mark]}'` if those are thousands"
                )
                self.reader.refuse(row, pl.Series([True]), self.column, why)

    def _marked(self, block: pl.DataFrame, text: pl.Series, given: str | None) -> pl.Series:
        numbers = pl.Series(self.column, dtype=pl.Float64).extend_constant(None, len(text))
        for mark in given or ".,":
            other = f"[{_OTHER[mark]}]"
            doubtful = text.str.contains(rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$").fill_null(False)
            # Without a setting, a single group of thousands is read as a fraction, or refused.
            groups = "+" if given else rf"(({other}\d{{3}})+|[{mark}]\d+$)"
            grouped = text.str.contains(
                rf"^[+-]?[1-9]\d{{0,2}}({other}\d{{3}}){groups}([{mark}]\d+)?$"
            )
            bare = text.str.replace_all(other, "").zip_with(grouped.fill_null(False), text)
            bare = bare.set(bare.str.contains(other).fill_null(False), None)
            read = bare.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
            numbers = numbers.fill_null(read)
            if (read.is_not_null() & ~doubtful & text.str.contains(mark, literal=True)).any():
                self._shown.add(mark)
            if not given and doubtful.any():
                self._doubts.setdefault(mark, block.filter(doubtful).head(1))
        return numbers


def parts(reader: Reader, block: pl.DataFrame) -> pl.Series:
    text = as_text(block["part"])
    values = text.cast(PARTS, strict=False)
    if values.has_nulls():
        values = text.str.to_lowercase().replace_strict(_PART_NAMES, default=None).cast(PARTS)
    reader.refuse(block, values.is_null(), "part", "is not a part: use train, valid or test")
    return values
