"""Write an invented streaming service's exports into the working folder.

Its system `v1` has no list for many users of the free plan, and guesses badly on TVs in Spain.
`v2` mends the lists and is better overall, but worse for users of 60 and over.
"""

from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl

USERS, FILMS, CUT = 5000, 800, datetime(2026, 9, 1)
GENRES = ["comedy", "crime", "documentary", "drama", "family", "horror"]
rng = np.random.default_rng(0)

ages = rng.integers(18, 75, USERS)
people = pl.DataFrame(
    {
        "customer": np.arange(USERS) + 10_000,
        "gender": rng.choice(["F", "M", "X"], USERS, p=[0.48, 0.48, 0.04]),
        "born": [date(2026 - age, rng.integers(1, 9), rng.integers(1, 29)) for age in ages],
        "plan": rng.choice(["free", "paid"], USERS, p=[0.3, 0.7]),
        "country": rng.choice(["DE", "ES", "FR"], USERS),
        "device": rng.choice(["phone", "tv", "web"], USERS),
    }
)
people.write_csv("people.csv")

skus, genre = pl.Series([f"film-{n}" for n in range(FILMS)]), rng.integers(6, size=FILMS)
studios = rng.choice(["Alder", "Birch", "Cedar", "Damson"], FILMS, p=[0.4, 0.3, 0.2, 0.1])
pl.DataFrame({"sku": skus, "genres": np.array(GENRES)[genre], "studio": studios}).write_csv(
    "catalogue.csv"
)

liking = np.log(rng.dirichlet([0.5] * 6, USERS)[:, genre] / (np.arange(FILMS) + 20) + 1e-9)
watched = (-liking - rng.gumbel(size=liking.shape)).argsort(axis=1)[:, :60]
user, place = np.nonzero(np.arange(60) < rng.integers(12, 60, (USERS, 1)))
film, minutes = watched[user, place], rng.integers(-184 * 1440, 30 * 1440, len(user))
events = pl.DataFrame({"customer": user + 10_000, "sku": skus[film]}).with_columns(
    at=CUT + pl.duration(minutes=pl.Series(minutes))
)
for (month,), part in events.group_by(pl.col("at").dt.strftime("%Y-%m").alias("month")):
    part.write_parquet(f"events/month={month}/part-0000.parquet", mkdir=True)
Path("events/_SUCCESS").touch()

before, after = np.zeros((2, USERS, FILMS), bool)
before[user, film], after[user, film] = minutes < 0, minutes >= 0
noise, luck = rng.gumbel(size=liking.shape), rng.random(liking.shape)
spanish_tv = ((people["country"] == "ES") & (people["device"] == "tv")).to_numpy()
for name, skill in {"v1": np.full(USERS, 0.3), "v2": np.where(ages >= 60, 0.1, 0.38)}.items():
    knows = after & (luck < (skill * np.where(spanish_tv, 0.3, 1))[:, None])
    top = np.where(before, np.inf, -liking - noise - 4 * knows).argsort(axis=1)[:, :50]
    lists = people.select("customer", items=skus[top.ravel()].reshape((USERS, 50)).arr.to_list())
    lost = (people["plan"] == "free") & pl.Series(rng.random(USERS) < 0.3) & (name == "v1")
    lists.filter(~lost).write_parquet(f"{name}.parquet")
