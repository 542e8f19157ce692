"""Write an invented feed's impression logs into the working folder.

In `trial/`, the arm `v2` gets more clicks than `v1`, except from users of the free plan on a TV. In
`weeks/`, clicks follow a season, and fall for users of the web in the last of eight weeks.
"""

from datetime import datetime

import numpy as np
import polars as pl

USERS, START = 40_000, datetime(2026, 9, 7)
rng = np.random.default_rng(0)

keenness = rng.gamma(4, 0.25, USERS)
last_month = pl.Series(0.12 * keenness * rng.gamma(9, 1 / 9, USERS))
people = pl.DataFrame(
    {
        "user_id": np.arange(USERS),
        "plan": rng.choice(["free", "paid"], USERS, p=[0.4, 0.6]),
        "device": rng.choice(["phone", "tv", "web"], USERS, p=[0.5, 0.25, 0.25]),
        "country": rng.choice(["DE", "ES", "FR"], USERS),
        "click_last_month": last_month.set(pl.Series(rng.random(USERS) < 0.1), None).round(4),
    }
)
people.write_csv("people.csv")
free, on_tv = (people["plan"] == "free").to_numpy(), (people["device"] == "tv").to_numpy()
spanish = (people["country"] == "ES").to_numpy()


def impressions(first_day, days, effect):
    """Users in Spain spend more of their time on the feed, where everyone clicks less."""
    user = np.arange(USERS).repeat(rng.poisson(1.5 * days, USERS))
    on_feed = rng.random(len(user)) < np.where(spanish[user], 0.85, 0.6)
    chance = np.where(on_feed, 0.08, 0.2) * (keenness * effect)[user]
    seconds = pl.Series(first_day * 86_400 + rng.integers(days * 86_400, size=len(user)))
    columns = {"user_id": user, "surface": np.where(on_feed, "feed", "search")}
    return pl.DataFrame(columns | {"click": rng.random(len(user)) < chance}).with_columns(
        at=START + pl.duration(seconds=seconds)
    )


tried = rng.random(USERS) < 0.5
trial = impressions(0, 14, np.where(tried, np.where(free & on_tv, 0.75, 1.08), 1))
arms = pl.Series(np.where(tried, "v2", "v1"))
trial.with_columns(variant=arms[trial["user_id"]]).write_parquet("trial/0.parquet", mkdir=True)

for week in range(8):
    season, on_web = 1 + 0.2 * np.sin(week), (people["device"] == "web").to_numpy()
    log = impressions(14 + 7 * week, 7, season * np.where(on_web & (week == 7), 0.85, 1))
    log.write_parquet(f"weeks/{week}.parquet", mkdir=True)
