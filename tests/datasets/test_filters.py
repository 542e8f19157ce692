import random
from collections import Counter

import pytest

from recaudit.errors import InputError

rng = random.Random(0)
ROWS = [
    (f"u{user}", f"i{item}", rng.randint(1, 5), "FM"[user % 2])
    for user in range(40)
    for item in rng.sample(range(32), rng.randint(1, 9))
]


@pytest.fixture
def filtered(write, prepared):
    def filtered(rows=ROWS, **filters):
        text = "user_id,item_id,stars,gender\n" + "\n".join(",".join(map(str, r)) for r in rows)
        table = {"path": write("e.csv", text), "rating": "stars"}
        return prepared({"interactions": table, **filters})

    return filtered


def pairs(out):
    return set(out.interactions.select("user_id", "item_id").rows())


@pytest.mark.parametrize(("setting", "user", "item"), [(3, 3, 3), ({"user": 4}, 4, 1)])
def test_k_core_is_the_fixed_point_after_the_rating_filter(filtered, setting, user, item):
    core = {(u, i) for u, i, stars, _ in ROWS if stars >= 2}
    for _ in ROWS:
        users, items = Counter(u for u, _ in core), Counter(i for _, i in core)
        core = {(u, i) for u, i in core if users[u] >= user and items[i] >= item}
    assert pairs(filtered(min_rating=2, k_core=setting)) == core


def test_a_sample_keeps_users_whole(filtered):
    kept = pairs(filtered(sample={"rows": 60}))
    users = {user for user, _ in kept}
    assert kept == {(u, i) for u, i, *_ in ROWS if u in users}
    assert 60 <= len(kept) < 60 + 9
    assert kept != pairs(filtered(sample={"rows": 60, "seed": 1}))


def test_a_sample_by_row_has_exactly_that_many(filtered):
    assert len(pairs(filtered(sample={"by": "row", "rows": 60}))) == 60


@pytest.mark.parametrize("by", ["user", "row"])
def test_nothing_depends_on_row_order(filtered, by):
    sample = {"by": by, "rows": 90}
    one, other = filtered(sample=sample), filtered(ROWS[::-1], sample=sample)
    for name in ("interactions", "split", "groups", "accounting"):
        assert getattr(one, name).equals(getattr(other, name))


def test_every_row_of_every_group_is_accounted_for(filtered):
    out = filtered(ROWS + ROWS[:7], min_rating=2, sample={"rows": 100}, k_core={"item": 2})
    for grouping, group in [("all", "all"), ("gender", "F"), ("gender", "M")]:
        rows = Counter()
        for (stage, _), (count, _) in out.counts(grouping, group).items():
            rows[stage] += count or 0
        assert rows["read"] == sum(group in ("all", row[3]) for row in ROWS + ROWS[:7])
        assert rows["read"] == rows["merged"] + rows["filtered"] + rows["kept"]
        assert rows["kept"] == rows["evaluated"] + rows["unevaluated"]
    low = [user for user, _, stars, gender in ROWS if stars < 2 and gender == "F"]
    assert out.counts("gender", "F")["filtered", "rating below 2"] == (len(low), len(set(low)))
    assert set(out.groups["user_id"]) == set(out.interactions["user_id"])


@pytest.mark.parametrize("filters", [{"k_core": 30}, {"min_rating": 9, "k_core": 2}])
def test_filters_that_leave_nothing_are_named(filtered, filters):
    with pytest.raises(InputError, match=r"e\.csv: the filters drop all .*(k-core|rating below)"):
        filtered(**filters)
