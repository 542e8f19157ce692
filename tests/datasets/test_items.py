import polars as pl
import pytest

import recaudit


def test_the_catalogue_holds_the_items_that_only_the_item_table_has():
    users = list(range(40))
    found = recaudit.audit(
        pl.DataFrame({"user_id": users, "items": [["b", "new", "stray"]] * 40}),
        pl.DataFrame({"user_id": users, "item_id": "b"}),
        pl.DataFrame({"user_id": users, "plan": ["free", "paid"] * 20}),
        train=pl.DataFrame({"user_id": users, "item_id": "a"}),
        items=pl.DataFrame({"item_id": ["b", "new", "unsold", "unseen"], "categories": "x"}),
        groups="plan",
    )
    everyone = found.tables["popularity"].row(0, named=True)
    # Of a, b, new, unsold and unseen, two are shown. No table knows `stray`.
    assert everyone["coverage"] == pytest.approx(2 / 5)
    assert everyone["gini"] == pytest.approx(3 / 5)
