"""What is refused when the config is read."""

import re
from pathlib import Path

import pytest

from recaudit.config.problems import validated
from recaudit.errors import InputError
from recaudit.models import registry
from recaudit.models.recbole import offered, repairs


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("RaCT", {}, "three separate runs"),
        ("SASRec", {}, "not one of RecBole's general recommenders.* BPR, "),
        ("BPR", {"embeding_size": 8}, "did you mean 'embedding_size'"),
        ("BPR", {"embedding_size": "2**3"}, "valid integer"),
        ("BPR", {"embedding_size": 0}, "greater than 0"),
        ("EASE", {"epochs": 3}, "epochs: unknown key"),
        ("SGL", {"type": "print('ED')"}, "'ED', 'ND' or 'RW'"),
        ("SGL", {"ssl_tau": 0}, "greater than 0"),
        ("NGCF", {"hidden_size_list": "[8] * 2"}, "valid list"),
        ("NGCF", {"message_dropout": 1}, "less than 1"),
        ("NGCF", {"reg_weight": float("inf")}, "finite"),
        ("FISM", {"reg_weights": [0.1]}, "at least 2 items"),
        ("NAIS", {"pretrain_path": "model.pth"}, "pretrain_path: unknown key"),
        ("NNCF", {"neigh_info_method": "louvain"}, "'random' or 'knn'"),
        ("DGCF", {"n_factors": 5}, "n_factors must divide embedding_size"),
    ],
)
def test_refusals(name, values, message):
    with pytest.raises(InputError, match=message):
        validated(registry.load(f"recbole:{name}").Settings, values)


def test_every_general_recommender_works_or_is_refused_and_the_docs_say_which():
    shipped = {name for name, value in vars(repairs.stock).items() if isinstance(value, type)}
    assert shipped == {*offered.WORKING, *offered.REFUSED}
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()
    listed = [
        set(names.split(", "))
        for names in re.findall(r"^\| (?:closed form|\S+wise) \|.*\| (.*) \|$", page, re.M)
    ]
    kinds = offered.CLOSED_FORM, offered.PAIRWISE, offered.POINTWISE, offered.USER_WISE
    assert listed == [set(names) for names in kinds]
    assert all(f"{name} is refused" in page for name in offered.REFUSED)
