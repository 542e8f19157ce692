from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import recaudit


@pytest.fixture(scope="session")
def shop():
    """300 users and three models' lists. `LightGCN` alone serves women far worse."""
    random = np.random.default_rng(0)
    count, items = 300, 80
    gender = np.array(["F"] * 100 + ["M"] * 188 + ["X"] * 2 + [None] * 10)
    users = pl.DataFrame(
        {"user_id": range(count), "gender": gender.tolist(), "age": random.integers(12, 55, count)}
    )
    owned = [random.permutation(items) for _ in range(count)]
    train = [(u, int(i)) for u, own in enumerate(owned) for i in own[3 : random.integers(6, 30)]]
    held_out = [(u, int(i)) for u, own in enumerate(owned) for i in own[:3]]
    lists = []
    for model, women, others in (("ItemKNN", 0.5, 0.5), ("LightGCN", 0.2, 0.7), ("Pop", 0.1, 0.1)):
        for user, own in enumerate(owned):
            found = own[:3][random.random(3) < (women if gender[user] == "F" else others)]
            shown = random.permutation([*found, *own[40:50]])[:10]
            lists += [(model, user, int(item), rank) for rank, item in enumerate(shown, 1)]
    pair = ["user_id", "item_id"]
    return SimpleNamespace(
        users=users,
        train=pl.DataFrame(train, pair, orient="row"),
        held_out=pl.DataFrame(held_out, pair, orient="row"),
        lists=pl.DataFrame(lists, ["model", *pair, "rank"], orient="row"),
        options={
            "k": [10, 5],
            "settings": {"draws": 199, "small_groups": "show", "research": True},
            "subject": "all",
        },
    )


@pytest.fixture(scope="session")
def shop_tables(shop):
    return recaudit.audit(shop.lists, shop.held_out, shop.users, train=shop.train, **shop.options)
