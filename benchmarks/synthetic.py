"""Seeded, long-tailed data of Last.fm 360K's shape, at any size.

    python benchmarks/synthetic.py data/raw/lastfm-360k --rows 17500000

writes the publisher's two files, which the dataset `lastfm-360k` then uses. Users fall into
tastes that favour different artists, so that a model has something to learn.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

ROWS, USERS, ITEMS = 17_500_000, 360_000, 160_000
_TASTES = 20
_USERS_A_BLOCK = 20_000


def _hex_ids(count: int, digits: int, rng: np.random.Generator) -> pl.Series:
    return pl.Series([rng.bytes(digits // 2).hex() for _ in range(count)])


def profiles(users: int, seed: int = 0) -> pl.DataFrame:
    """Users with the publisher's columns, blanks and impossible ages."""
    rng = np.random.default_rng([seed, 0])
    age = (12 + rng.gamma(3, 4.5, users)).astype(int)
    age[rng.random(users) < 0.003] = -1337
    return pl.DataFrame(
        {
            "user_id": _hex_ids(users, 40, rng),
            "gender": pl.Series(["m", "f", None]).gather(
                rng.choice(3, users, p=[0.67, 0.24, 0.09])
            ),
            "age": pl.Series(age).set(pl.Series(rng.random(users) < 0.2), None),
            "country": pl.Series([f"Country {n}" for n in rng.zipf(1.5, users) % 60]),
        }
    ).with_columns(signup=pl.lit("Feb 1, 2007"))


def plays(user_ids: pl.Series, items: int, rows: int, seed: int = 0) -> Iterator[pl.DataFrame]:
    """Blocks of `rows` rows in all. A few pairs repeat, and 1% of artists have only a name."""
    rng = np.random.default_rng([seed, 1])
    artists = pl.DataFrame(
        {
            "item_id": _hex_ids(items, 36, rng).set(pl.Series(rng.random(items) < 0.01), None),
            "artist": [
                f'"the" artist nº {n}' if n % 97 == 0 else f"artist {n}" for n in range(items)
            ],
        }
    )
    activity = rng.lognormal(0, 0.5, len(user_ids))
    sizes = 1 + rng.multinomial(rows - len(user_ids), activity / activity.sum())
    head = max(items / 800, 1)
    for start in range(0, len(user_ids), _USERS_A_BLOCK):
        block = sizes[start : start + _USERS_A_BLOCK]
        user = start + np.repeat(np.arange(len(block)), block)
        # Inverse of the distribution in which an item's share falls as 1 / (rank + head).
        item = (head * ((1 + items / head) ** rng.random(len(user)) - 1)).astype(int)
        to_taste = np.minimum(item - item % _TASTES + user % _TASTES, items - 1)
        item = np.where(rng.random(len(user)) < 0.5, to_taste, item)
        counts = 1 + rng.lognormal(4, 1.2, len(user)).astype(int)
        yield artists[item].insert_column(0, user_ids.gather(user)).with_columns(plays=counts)


def write_lastfm(folder: Path, rows: int, users: int, items: int, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    people = profiles(users, seed)
    tables = {
        "usersha1-profile.tsv": iter([people]),
        "usersha1-artmbid-artname-plays.tsv": plays(people["user_id"], items, rows, seed),
    }
    for name, blocks in tables.items():
        with (folder / name).open("xb") as file:  # never over the real data
            for block in blocks:
                block.write_csv(file, separator="\t", include_header=False, quote_style="never")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write data of Last.fm 360K's shape.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--users", type=int, help="default: in proportion to the rows")
    parser.add_argument("--items", type=int, help="default: in proportion to their square root")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    users = args.users or max(round(USERS * args.rows / ROWS), 1)
    items = args.items or round(ITEMS * (args.rows / ROWS) ** 0.5)
    write_lastfm(args.folder, args.rows, users, items, args.seed)


if __name__ == "__main__":
    main()
