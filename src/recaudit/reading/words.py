"""Words that differ only in case, spacing or a final `.0` are one word."""

import polars as pl


def word_key(text: pl.Expr) -> pl.Expr:
    return _tidy(text).str.normalize("NFKC").str.to_lowercase()


def usual_spellings(distinct: pl.DataFrame) -> pl.DataFrame:
    """From each `text` and its count of `rows` to each `key` and its commonest `spelling`."""
    text = pl.col("text")
    return (
        distinct.group_by(key=word_key(text), spelling=_tidy(text))
        .agg(pl.col("rows").sum())
        .sort("rows", "spelling", descending=[True, False])
        .unique("key", keep="first")
    )


def respelt(words: pl.Series) -> dict[str, str]:
    """The usual spelling of each word that has another."""
    distinct = words.drop_nulls().alias("text").value_counts(name="rows")
    pairs = distinct.with_columns(key=word_key(pl.col("text"))).join(
        usual_spellings(distinct), "key"
    )
    pairs = pairs.filter(pl.col("key").is_duplicated(), pl.col("text") != pl.col("spelling"))
    return dict(pairs.select("text", "spelling").rows())


def _tidy(text: pl.Expr) -> pl.Expr:
    text = text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    text = text.str.replace(r"^(-?\d+)[.,]00?$", "$1")
    return pl.when(text.str.len_chars() == 1).then(text.str.to_uppercase()).otherwise(text)
