"""An export with the usual faults. Many lie at one end of the users, and so in one shard."""

import random
from datetime import date, timedelta

import polars as pl

USERS, ITEMS = 360, 120
SOURCE = {
    "interactions": {"path": "events.csv", "rating": "stars", "time": "at", "via": "surface"},
    "users": {"path": "people.csv"},
    "items": {"path": "items.csv"},
    "split": {"method": "cutoff", "valid_from": "2026-02-20", "test_from": "2026-03-02"},
    "live": "served",
}
VARIANTS = {
    "plain": {"recommendations": {"path": "plain.csv"}, "validation": {"path": "valid.csv"}},
    "served": {"recommendations": {"path": "served.parquet", "item": "items", "time": "made"}},
    "calibrated": {"rerank": {"of": "plain", "method": "calibrate", "strength": [0.3, 1]}},
    "best": {"rerank": {"of": ["plain", "calibrated"], "method": "best_per_group"}},
}
STUDY = {
    "sources": {"shop": SOURCE},
    "models": list(VARIANTS),
    "variants": VARIANTS,
    "seeds": [1],
    "groups": ["gender", "activity", ["gender", "age"]],
    "values": {"surface": {"lists": ["home"]}},
    "release": {"baseline": "plain", "candidate": "calibrated"},
    "training": {},
}


def day(number):
    return date(2026, 1, 1) + timedelta(number)


def write_untidy(folder):
    rng = random.Random(0)
    events, plain, valid, served = [(None, "i1", 3, day(1), "home")], [], [], []
    for number in range(USERS + 7):  # the last ones have lists alone
        user, own = f"u{number:03}", rng.sample(range(ITEMS - 20 * (number > 100)), 24)
        last = 50 if number % 13 == 0 else 80  # some never return, and some are new
        days = sorted(rng.randrange(last - 20 if number % 17 == 1 else 0, last) for _ in own)
        rows = [*zip(own, days, strict=True), (own[0], last), (None, 3)][: rng.randrange(18, 27)]
        for item, at in rows if number < USERS else ():
            stars = -1 if number == 5 else rng.choice([-1, 1, 3, 4, 5, 5])
            surface = rng.choice(["home", "search"])
            events.append((user, None if item is None else f"i{item}", stars, day(at), surface))

        def listed(number=number, own=own):
            liked = rng.sample(own[-10:], 1 + 3 * (number % 2))
            items = [f"i{item}" for item in rng.sample([*liked, *rng.sample(range(ITEMS), 25)], 25)]
            items[3] = f"new{number}" if number % 50 == 0 else items[3]
            return items[: rng.choice([4, 25, 25, 25]) if number < 200 else 18]

        if number % 11:
            plain += [(user, item, rank) for rank, item in enumerate(listed())]
            valid += [(user, item, rank) for rank, item in enumerate(listed())]
            served += [(user, listed(), day(at)) for at in (rng.randrange(55, 63), 70)]
    people = [(f"u{n:03}", "FM"[n % 2], 18 + n % 3 * 15) for n in range(3, USERS + 3)]
    items = [(f"i{n}", f"g{n % 4}|g{n % 3}", f"p{n % 5}") for n in range(2, ITEMS + 5)]
    for name, (columns, rows) in {
        "events.csv": ("user_id item_id stars at surface", events),
        "plain.csv": ("user_id item_id rank", plain),
        "valid.csv": ("user_id item_id rank", valid),
        "served.parquet": ("user_id items made", served),
        "people.csv": ("user_id gender age", people),
        "items.csv": ("item_id categories provider", items),
    }.items():
        frame = pl.DataFrame(rng.sample(rows, len(rows)), columns.split(), orient="row")
        (frame.write_csv if name.endswith("csv") else frame.write_parquet)(folder / name)
