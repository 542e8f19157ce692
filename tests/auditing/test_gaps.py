import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from recaudit.groups.groupings import Grouping, everyone
from recaudit.statistics import verdicts
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.intervals import Gap, Sample
from recaudit.statistics.multiplicity import holm, limiting_z, permuted_z, step_down
from recaudit.statistics.paired import changes
from recaudit.statistics.settings import AuditSettings
from recaudit.statistics.shuffles import restrict

QUICK = AuditSettings(draws=199)


def sized(**sizes):
    return Grouping("g", list(sizes), np.repeat(np.arange(len(sizes)), list(sizes.values())))


def judge(values, groupings, options):
    claims = [verdicts.Claim(column) for column in range(values.shape[1])]
    return verdicts.judge(values, claims, Cohorts(groupings), options)


def judge_one(scores, grouping, options=QUICK):
    found = judge(np.asarray(scores, float)[:, None, None], [grouping], options)
    return {name: column[:, 0, 0] for name, column in found.items()}


def test_large_groups_agree_with_scipys_welch_test():
    random = np.random.default_rng(1)
    a, b = random.beta(2, 5, 4000) - 0.006, random.beta(2, 5, 6000)
    found = judge_one([*a, *b], sized(a=4000, b=6000))
    welch = stats.ttest_ind(a, b, equal_var=False)
    assert 0.001 < welch.pvalue < 0.3
    assert found["p_value"][0] == pytest.approx(welch.pvalue, rel=0.2)
    interval = (found["gap_low"][0], found["gap_high"][0])
    assert interval == pytest.approx(tuple(welch.confidence_interval()), abs=3e-4)


def test_paired_changes_agree_with_scipy():
    random = np.random.default_rng(2)
    before = random.random(6000)
    after = before + random.normal(0.003, 0.1, 6000)
    grouping = sized(a=3000, b=3000)
    change = after - before
    mean, gap = changes(change[:, None], Cohorts([grouping]), 10)
    expected = stats.ttest_rel(after[:3000], before[:3000]), stats.ttest_ind(*np.split(change, 2))
    for found, test in zip((mean, gap), expected, strict=True):
        interval = (found["difference_low"][0, 0], found["difference_high"][0, 0])
        assert interval == pytest.approx(tuple(test.confidence_interval()), abs=4e-4)
        assert stats.norm.isf(found["p_value"][0, 0] / 2) == pytest.approx(
            abs(test.statistic), abs=0.15
        )


def test_three_improved_users_prove_nothing():
    change = np.zeros((200, 1))
    change[:3] = 1  # a sign test gives 0.25
    assert changes(change, Cohorts([everyone(200)]), 10)[0]["p_value"] > 0.05


def test_permutation_p_agrees_with_scipys_exact_test():
    scores = np.array([0, 0, 0, 0.1, 0.2, 0.6, 0, 0.3, 0.5, 0.5, 0.7, 0.9, 1, 1])

    def z(a, b, axis=-1):
        sides = (Sample(x.shape[-1], np.stack([(x**n).sum(-1) for n in (1, 2, 3)])) for x in (a, b))
        return Gap(*sides).z_score()

    exact = stats.permutation_test((scores[:6], scores[6:]), z, alternative="greater")
    cohorts, options = Cohorts([sized(a=6, b=8)]), AuditSettings(min_users=2)
    null = np.concatenate(list(permuted_z(scores[:, None, None], cohorts, options, 50_000)))[:, 0]
    assert np.mean(null >= exact.statistic - 1e-5) == pytest.approx(exact.pvalue, abs=0.003)


@pytest.mark.parametrize("hits", [0, 3, 20, 40])
def test_hit_rates_get_clopper_and_pearsons_interval(hits):
    found = judge_one(np.arange(40) < hits, everyone(40))
    exact = stats.binomtest(hits, 40).proportion_ci()
    assert (found["mean_low"].item(), found["mean_high"].item()) == pytest.approx(exact, abs=0.003)


def test_step_down_worked_on_paper():
    z = np.array([9.0, 7.0, 8.0])
    null = np.zeros((99, 3))
    null[:2, 1] = 9.5  # beats every test while the weakest is in play, which is always
    null[2:7, 0] = 8.5  # beats only tests after its own has left
    null[7:10, 2] = 8.0  # ties with its own test
    adjusted, peaks = step_down(z, np.split(null, 3))
    assert adjusted.ravel() == pytest.approx(np.array([2, 5, 5]) / 99)
    assert np.sort(peaks)[-5] == 8.5


def test_holm_worked_on_paper():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)


def test_a_large_family_does_not_exhaust_the_draws():
    random = np.random.default_rng(3)
    values = random.random((1200, 1, 30))
    values[:60, 0, 0] *= 0.3
    found = judge(values, [sized(**{f"g{n}": 60 for n in range(20)})], QUICK)
    assert found["p_adjusted"][0, 0, 0] < 1e-6
    assert (found["verdict"] == "worse").sum() == 1


def test_the_normal_limit_matches_the_permutations():
    random = np.random.default_rng(4)
    values = (random.random((2000, 1, 1)) + random.random((2000, 1, 4)) / 3) ** 2
    ages = Grouping("age", ["a", "b", "c", "unknown"], random.integers(4, size=2000))
    groupings, options = [sized(a=600, b=1400), ages], AuditSettings(draws=3999)
    (limit,) = limiting_z(values, Cohorts(groupings), options, 3999)
    shuffled = np.concatenate(list(permuted_z(values, Cohorts(groupings), options, 3999)))
    peaks = [np.quantile(z.reshape(3999, -1).max(axis=1), [0.5, 0.95]) for z in (limit, shuffled)]
    # The imagined user lowers each permuted z by about 0.1 at these sizes.
    assert peaks[0] - peaks[1] == pytest.approx([0.1, 0.1], abs=0.07)


def test_shuffles_are_uniform_over_known_users():
    known = np.array([True, False, True, False, False, True])
    order = np.random.default_rng(5).permuted(np.tile(np.arange(6), (6000, 1)), axis=1)
    arrangements, counts = np.unique(
        restrict(order, np.flatnonzero(known), known), axis=0, return_counts=True
    )
    assert (np.sort(arrangements) == [0, 2, 5]).all()
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 0.01


def test_unknown_users_are_shown_but_never_compared():
    found = judge_one([0.2] * 20 + [0.6] * 20 + [1] * 50, sized(a=20, b=20, unknown=50))
    assert found["verdict"].tolist() == ["worse", "better", "not compared"]
    assert found["gap"] == pytest.approx([-0.4, 0.4, np.nan], nan_ok=True)
    assert found["mean"][2] == 1


@pytest.mark.parametrize(
    ("scores", "sizes", "expected"),
    [
        ([0] * 60, {"a": 30, "b": 30}, ["inconclusive"] * 2),
        ([0.3] * 600, {"a": 300, "b": 300}, ["equivalent"] * 2),
        ([0] * 30 + [0.2, 0.8] * 50, {"a": 30, "b": 100}, ["worse", "better"]),
        ([0] * 10 + ([0] * 19 + [1]) * 20, {"a": 10, "b": 400}, ["inconclusive"] * 2),
        ([0, 1] * 20, {"a": 40}, ["not compared"]),
        ([0] * 9 + [1] * 50, {"a": 9, "b": 50}, ["too few"] * 2),
        ([0, 1] * 20, {"unknown": 40}, ["not compared"]),
    ],
)
def test_degenerate_inputs_have_stated_verdicts(scores, sizes, expected):
    assert judge_one(scores, sized(**sizes))["verdict"].tolist() == expected


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(10, 80), min_size=2, max_size=4), st.integers(0, 10**6), st.booleans())
def test_intervals_and_verdicts_agree(sizes, seed, binary):
    random = np.random.default_rng(seed)
    grouping = sized(**{f"g{n}": size for n, size in enumerate(sizes)})
    chance = random.random((len(sizes), 2, 3))[grouping.codes] ** 2
    values = (random.random(chance.shape) < chance) * (
        1.0 if binary else random.random(chance.shape)
    )
    found = judge(values, [grouping], QUICK)
    bounds = [found[f"gap{end}"] for end in ("_low_family", "_low", "", "_high", "_high_family")]
    assert (np.diff(bounds, axis=0) >= -1e-12).all()
    assert (found["p_adjusted"] >= found["p_value"]).all()
    alone, together = (bounds[1] > 0) | (bounds[3] < 0), (bounds[0] > 0) | (bounds[4] < 0)
    claimed = np.isin(found["verdict"], ["worse", "better"])
    assert (alone == (found["p_value"] < 0.05)).all()
    assert claimed[together].all()
    assert alone[claimed].all()
    assert (found["detectable_gap"] > 0).all()
