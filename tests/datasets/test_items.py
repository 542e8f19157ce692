from importlib.util import find_spec
from pathlib import Path

import polars as pl
import pytest

import recaudit
from recaudit.datasets.item_facts import read_items
from recaudit.datasets.settings import ItemFile
from recaudit.errors import InputError
from recaudit.reading.ids import Ids

ITEMS = Ids(pl.Series(["1", "2", "3"]))


def described(categories, **options):
    frame = pl.DataFrame({"item_id": [1, 2, 3], "categories": categories})
    return read_items(ItemFile(path=Path("t"), **options), ITEMS, frame)["categories"].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        ["War|Comedy", "comedy | WAR|War|Comedy", "(no genres listed)"],
        ["War,Comedy", "Comedy,War", None],
        ['["War", "Comedy"]', "['Comedy' 'War']", "[]"],
        ["{War,Comedy}", "Comedy|War", "NULL"],
        ["[{'id': 1, 'name': 'War'}, {'id': 2, 'name': 'Comedy'}]"] * 2 + ["[]"],
        [{"list": [{"element": "War"}, {"element": "Comedy"}]}] * 2 + [None],
    ],
)
def test_every_form_gives_the_same_categories(cells):
    assert described(cells) == [["Comedy", "War"], ["Comedy", "War"], []]


def test_a_comma_that_may_be_part_of_a_name_needs_a_setting():
    cells = ["Toys", "Home, Garden", "Toys"]
    with pytest.raises(InputError, match=r"row 1: 'Home, Garden' .*`category_separator: ','`"):
        described(cells)
    assert described(cells, category_separator=",")[1] == ["Garden", "Home"]
    assert described(cells, category_separator="|")[1] == ["Home, Garden"]
    assert described(["Toys|Games", *cells[1:]])[1] == ["Home, Garden"]
    assert described([["Home, Garden"]] * 3)[1] == ["Home, Garden"]


def test_recboles_sequences_are_split_at_spaces():
    path = Path(find_spec("recbole").origin).parent / "dataset_example/ml-100k/ml-100k.item"
    items = read_items(ItemFile(path=path, categories="class"), ITEMS)
    assert items["categories"].explode(empty_as_null=False).n_unique() == 19


def test_providers_ignore_case():
    frame = pl.DataFrame({"item_id": [1, 2, 3, 3], "provider": ["Acme", "Acme", "ACME", "acme"]})
    items = read_items(ItemFile(path=Path("t")), ITEMS, frame)
    assert items["provider"].to_list() == ["Acme"] * 3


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
