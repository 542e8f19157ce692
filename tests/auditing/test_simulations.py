"""A few seeded studies from each world of benchmarks/verdicts.py, which measures the rates."""

import pytest
from rates import rates
from verdicts import EVALUATIONS, TABLES

from recaudit.core.cause_names import CAUSES


@pytest.mark.parametrize("kind", EVALUATIONS)
def test_held_out_counts_neither_make_nor_hide_a_verdict(kind):
    cases = TABLES["held-out"]
    noise = rates(cases[f"random lists, 5 items against 40, {kind}"], 10)
    assert noise["any accuracy verdict"] <= 0.1 < 0.8 < noise["NDCG alone"]
    assert rates(cases[f"coin toss, {kind}"], 10)["any accuracy verdict"] <= 0.1
    assert rates(cases[f"the same, with 20 items against 5, {kind}"], 6)["`worse`"] >= 0.5


def test_findings_claim_only_what_is_there():
    alike, every, one = (rates(case, 12) for case in TABLES["findings"].values())
    assert alike["anything"] == every["models differ"] == 0
    assert min(every["a group"], one["models differ"]) >= 0.5


@pytest.mark.parametrize("cause", CAUSES)
def test_a_planted_cause_is_recovered(cause):
    found = rates(TABLES["causes"][cause], 6)
    assert found["the cause's part"] == pytest.approx(found["gap"], rel=0.4)
    assert found["it is found"] > 0.8 > 0.1 > found["each other cause is"]


def test_profile_size_alone_makes_no_harm():
    _, short, pushed = (rates(case, 6) for case in TABLES["harms"].values())
    assert short.pop("any, size ignored") == min(pushed.values()) == 1
    assert max(short.values()) == 0


def test_segments_are_found_where_they_are_planted():
    noise, _, planted = TABLES["segments"].values()
    assert rates(noise, 30)["any segment"] <= 0.05
    assert rates(planted, 5)["just the pair"] >= 0.8
