"""The delta method on sums, against SciPy and formulas worked by hand."""

import numpy as np
import pytest
from scipy import stats

from recaudit.groups.groupings import Grouping, everyone
from recaudit.statistics.changes import paired
from recaudit.statistics.cohorts import Cohorts, mean_of, mean_terms

NOBODY = np.zeros((1, 1))


def test_a_paired_change_agrees_with_scipy():
    rng = np.random.default_rng(0)
    before = rng.random(6000)
    after = before + rng.normal(0.003, 0.1, 6000)
    own, _ = paired(before, after, Cohorts([everyone(6000)]))
    assert np.ravel(own.change.interval()) == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval(), abs=2e-4
    )
    theirs = stats.bootstrap(
        (after, before),
        lambda a, b, axis: a.mean(axis) / b.mean(axis) - 1,
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=0,
    )
    assert np.ravel(own.relative_change.interval()) == pytest.approx(
        theirs.confidence_interval, abs=6e-4
    )


def test_users_who_gain_a_value_count_on_that_side():
    before, after = np.array([np.nan] * 50 + [0.1] * 50), np.array([0.5] * 50 + [0.1] * 50)
    own, _ = paired(before, after, Cohorts([everyone(100)]))
    assert own.change.value == pytest.approx(0.2)
    assert own.change.interval()[0] > 0


def test_a_ratio_of_sums_has_the_delta_methods_error():
    rng = np.random.default_rng(1)
    shown = rng.integers(1, 40, 3000).astype(float)
    clicks = rng.binomial(shown.astype(int), rng.beta(2, 18, 3000)).astype(float)
    codes = np.arange(3000) % 2
    gap, scale = Cohorts([Grouping("g", ["a", "b"], codes)]).contrast(
        clicks[:, None], denominators={0: shown}
    )
    y, d = clicks[codes == 0], shown[codes == 0]
    rate = y.sum() / d.sum()
    assert (scale.low + scale.width * gap.group.mean)[0] == pytest.approx(rate)
    assert (scale.width**2 * gap.group.error)[0] == pytest.approx(
        ((y - rate * d) ** 2).sum() / d.sum() ** 2, rel=1e-3
    )


def test_clusters_that_span_groups_get_the_sandwich_error():
    rng = np.random.default_rng(2)
    clusters, codes = rng.integers(2000, size=20_000), rng.integers(3, size=20_000)
    values = rng.normal(size=2000)[clusters] + rng.normal(size=20_000)
    cohorts = Cohorts([Grouping("g", ["a", "b", "c"], codes)], clusters)
    for sums, whom in zip(
        cohorts.sums(mean_terms(values), NOBODY), (codes == 0, codes > 0), strict=True
    ):
        residuals = np.bincount(clusters[whom], values[whom] - values[whom].mean())
        assert mean_of(sums).error[0] == pytest.approx(
            np.sqrt(residuals @ residuals) / whom.sum(), rel=0.01
        )
