"""The built-in datasets: where they are published and how their files are laid out."""

from pathlib import Path
from typing import Any

from recaudit.datasets.archives import Archive, Layout
from recaudit.datasets.settings import InteractionsFile, ItemFile, Sampling, UserFile


def _movielens(ratings: str, separator: str, users: UserFile, items: ItemFile) -> Layout:
    columns = ("user_id", "item_id", "rating", "time")
    return Layout(
        InteractionsFile(
            path=Path(ratings), separator=separator, columns=columns, rating="rating", time="time"
        ),
        users,
        items,
    )


def _books(ratings: str, users: str, **dialect: Any) -> Layout:
    return Layout(
        InteractionsFile(
            path=Path(ratings),
            user="User-ID",
            item="ISBN",
            item_separator="",
            ids="exact",
            rating="Book-Rating",
            **dialect,
        ),
        UserFile(path=Path(users), user="User-ID", **dialect),
    )


# No quoting, as `"weird al" yankovic` is a name.
_LASTFM: dict[str, Any] = {"separator": "\t", "quote": "", "malformed": "skip", "ids": "exact"}
_GENRES = ItemFile(path=Path("ml-100k.item"), quote="", categories="class")

ARCHIVES = {
    "ml-100k": Archive(
        url=None,
        file="ml-100k",
        checksums={},
        layouts=(
            Layout(
                InteractionsFile(path=Path("ml-100k.inter"), rating="rating", time="timestamp"),
                UserFile(path=Path("ml-100k.user")),
                _GENRES,
            ),
            _movielens(
                "u.data",
                "\t",
                UserFile(
                    path=Path("u.user"),
                    separator="|",
                    columns=("user_id", "age", "gender", "occupation", "zip_code"),
                ),
                _GENRES,
            ),
        ),
    ),
    "ml-1m": Archive(
        url="https://files.grouplens.org/datasets/movielens/ml-1m.zip",
        file="ml-1m.zip",
        checksums={
            "ml-1m.zip": "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"
        },
        layouts=(
            _movielens(
                "ratings.dat",
                "::",
                UserFile(
                    path=Path("users.dat"),
                    separator="::",
                    columns=("user_id", "gender", "age", "occupation", "zip_code"),
                ),
                ItemFile(
                    path=Path("movies.dat"),
                    separator="::",
                    encoding="latin-1",
                    columns=("item_id", "title", "categories"),
                ),
            ),
        ),
    ),
    "lastfm-360k": Archive(
        url="https://zenodo.org/records/6090214/files/lastfm-dataset-360K.tar.gz",
        file="lastfm-dataset-360K.tar.gz",
        checksums={"lastfm-dataset-360K.tar.gz": "md5:635e6ed3fc873aa4ba33aba0ebce02b1"},
        layouts=(
            Layout(
                InteractionsFile(
                    path=Path("usersha1-artmbid-artname-plays.tsv"),
                    columns=("user_id", "item_id", "artist", "plays"),
                    item_fallback="artist",
                    item_separator="",
                    rating="plays",
                    **_LASTFM,
                ),
                UserFile(
                    path=Path("usersha1-profile.tsv"),
                    columns=("user_id", "gender", "age", "country", "signup"),
                    **_LASTFM,
                ),
            ),
        ),
    ),
    "book-crossing": Archive(
        url="https://www.kaggle.com/api/v1/datasets/download/arashnic/book-recommendation-dataset",
        file="book-recommendation-dataset.zip",
        checksums={
            "Ratings.csv": (
                "sha256:fbb819408aa8d42e7675200b26d48d66660b6e712bbd82585e5b564053d29de9"
            ),
            "Users.csv": "sha256:d82fe997ee9bfc455d0090b67d235694b82a9479d03e036665945ac9d30981bc",
        },
        layouts=(
            _books("Ratings.csv", "Users.csv"),
            _books("BX-Book-Ratings.csv", "BX-Users.csv", encoding="latin-1", escape="\\"),
        ),
    ),
}

# Each dataset's settings, as under `sources`. `base` names the archive.
BUILT_IN: dict[str, dict[str, Any]] = {
    "ml-100k": {"base": "ml-100k"},
    # Ages are the lower ends of the publisher's brackets, with 1 for "under 18".
    "ml-1m": {
        "base": "ml-1m",
        "bins": {"age": (18, 25, 35, 45, 50, 56)},
        "ranges": {"age": (1, 56)},
    },
    "lastfm-360k": {"base": "lastfm-360k"},
    "lastfm-100k": {"base": "lastfm-360k", "sample": Sampling()},
    "book-crossing": {"base": "book-crossing"},
    "book-100k": {"base": "book-crossing", "sample": Sampling()},
}
