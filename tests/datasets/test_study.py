import pytest

from recaudit.config.data import DataSettings
from recaudit.config.problems import validated
from recaudit.datasets.settings import Sampling
from recaudit.errors import InputError

OWN = {"path": "e.csv"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({}, "needs `interactions`"),
        ({"base": "ml1m"}, "did you mean 'ml-1m'"),
        ({"interactions": OWN, "min_rating": 3}, "`min_rating` needs a column"),
        ({"base": "book-100k", "split": {"method": "temporal"}}, "temporal split needs a column"),
        ({"interactions": OWN | {"part": "p"}, "split": {}}, "fixes the split"),
        ({"interactions": OWN | {"encoding": "klingon"}}, "unknown text encoding"),
        ({"base": "ml-1m", "split": {"valid": 0.5, "test": 0.5}}, "less than 1"),
        ({"base": "ml-1m", "bins": {"age": [40, 20]}}, "larger than the one before"),
    ],
)
def test_a_source_that_cannot_work_is_refused_with_the_config(source, message):
    with pytest.raises(InputError, match=message):
        validated(DataSettings, {"datasets": ["own"], "sources": {"own": source}})


def test_settings_go_over_a_built_in_datasets_own():
    sources = {"book-100k": {"k_core": 2}, "rows": {"base": "book-100k", "sample": {"by": "row"}}}
    study = validated(
        DataSettings, {"datasets": ["book-100k", "rows", "ml-1m"], "sources": sources}
    )
    assert study.filters("book-100k").sample == Sampling(by="user", rows=100_000)
    assert study.filters("book-100k").k_core == 2
    assert study.filters("rows").sample == Sampling(by="row", rows=100_000)
    assert study.interactions("rows") == study.interactions("book-crossing")
    assert study.grouping("ml-1m").bins["age"][0] == 18
    assert study.grouping("rows").bins["age"][0] == 20


def test_own_lists_need_a_fixed_split():
    with pytest.raises(ValueError, match=r"variants\.mine: .*'ml-100k' has no fixed split"):
        DataSettings().check_lists("mine")


def test_own_rows_under_a_built_in_name_take_nothing_from_it():
    study = validated(DataSettings, {"sources": {"ml-100k": {"interactions": OWN}}})
    assert (study.users("ml-100k"), study.items("ml-100k")) == (None, None)
    assert not study.is_public("ml-100k")
