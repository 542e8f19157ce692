from dataclasses import replace

import pytest

from recaudit.datasets.settings import Filters, Sampling, Splitting
from recaudit.render.paragraph import paragraph


@pytest.mark.parametrize(
    ("changes", "phrases"),
    [
        ({"split": Splitting()}, ["split 80/10/10 at random"]),
        ({"split": Splitting(method="temporal", test=0.2)}, ["70/10/20 in time order"]),
        ({"split": Splitting(method="leave-one-out")}, ["one interaction was held out"]),
        ({"split": Splitting(method="k-fold")}, ["5 folds"]),
        (
            {"filters": Filters(min_rating=3, k_core=5, sample=Sampling(by="row"))},
            ["ratings of 3 or more", "single rows", "5-core", "came with the dataset"],
        ),
    ],
)
def test_the_paragraph_follows_the_protocol(study, changes, phrases):
    results = study("planted")[0]
    text = paragraph(replace(results, setup=replace(results.setup, **changes)))
    for phrase in [*phrases, "k = 10 and 5", "studentised permutations", "SGL did not train well"]:
        assert phrase in text


def test_supplied_lists_claim_no_training(study):
    text = paragraph(*study("fair"))
    assert "were supplied" in text
    assert "epoch" not in text


def test_the_split_is_given_as_it_came_out(study):
    (report,) = study("fair")
    assert report.scope.parts == (78, 0, 22)  # about 14 training items a user, and 4 held out
    setup = replace(report.setup, split=Splitting())
    assert "came to 78/0/22" in paragraph(replace(report, setup=setup))
    exact = replace(report.scope, parts=(80, 10, 10))
    assert "came to" not in paragraph(replace(report, setup=setup, scope=exact))
