"""Write an invented streaming service's exports into the working folder.

Its live system `v1` has no list for many users of the free plan, and guesses badly on TVs in Spain.
`v2` mends the lists and is better overall, but worse for users of 60 and over. Users find films in
their list at `home`, by `search`, or in the row `explore`, which is filled at random.
"""

from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl

USERS, FILMS, CUT = 8000, 400, datetime(2026, 9, 1)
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
places = (-liking - rng.gumbel(size=liking.shape)).argsort(axis=1).argsort(axis=1)
liked = places < 45
seen = liked & (rng.random(liked.shape) < rng.uniform(0.2, 0.6, (USERS, 1)))
wanted = liked & ~seen

noise, luck = rng.gumbel(size=liking.shape), rng.random(liking.shape)
spanish_tv = ((people["country"] == "ES") & (people["device"] == "tv")).to_numpy()
unlisted = (people["plan"] == "free").to_numpy() & (rng.random(USERS) < 0.3)
tops = {}
for name, skill in {"v1": np.full(USERS, 0.3), "v2": np.where(ages >= 60, 0.05, 0.4)}.items():
    knows = wanted & (luck < skill[:, None])
    guess = np.where(spanish_tv[:, None], 0.2, 1) * (liking + 4 * knows) + noise
    tops[name] = np.where(seen, np.inf, -guess).argsort(axis=1)[:, :100]
    items = skus[tops[name].ravel()].reshape((USERS, 100)).arr.to_list()
    lists = people.select("customer", items=items).filter(~unlisted | (name != "v1"))
    lists.write_parquet(f"{name}.parquet")

noticed = np.zeros(liking.shape)
np.put_along_axis(noticed, tops["v1"][:, :10], ~unlisted[:, None] * 0.5 / np.arange(1, 11), 1)
explored = wanted & (rng.random(liking.shape) < 0.1)
at_home = wanted & ~explored & (rng.random(liking.shape) < noticed)
searched = wanted & ~explored & ~at_home & (rng.random(liking.shape) < 0.03)


def events(chosen, surfaces, first_day, days):
    user, film = np.nonzero(chosen)
    minutes = pl.Series(first_day * 1440 + rng.integers(days * 1440, size=len(user)))
    columns = {"customer": user + 10_000, "sku": skus[film]}
    return pl.DataFrame(columns | {"surface": rng.choice(surfaces, len(user))}).with_columns(
        at=CUT + pl.duration(minutes=minutes)
    )


later = {"explore": explored, "home": at_home, "search": searched}
log = pl.concat(
    [
        events(seen, list(later), -184, 184),
        *(events(one, [way], 0, 3) for way, one in later.items()),
    ]
)
for (month,), part in log.group_by(pl.col("at").dt.strftime("%Y-%m").alias("month")):
    part.write_parquet(f"events/month={month}/part-0000.parquet", mkdir=True)
Path("events/_SUCCESS").touch()
