"""A quick, seeded run of benchmarks/calibration.py, on generated scores as skewed as NDCG."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from recaudit.auditing.adjustment import adjusted_gaps
from recaudit.auditing.groupings import Grouping

SCRIPT = Path(__file__).parents[2] / "benchmarks/calibration.py"
_random = np.random.default_rng(0)
SIZE = _random.normal(4, 0.9, 900)
_level = np.clip(0.15 + 0.12 * (SIZE - 3.5).clip(0) ** 2, 0, 0.6)[:, None]
SCORES = np.minimum(_level * _random.gamma(2, 0.6, (900, 3)), 1) * (_random.random((900, 1)) > 0.2)
COVARIATES = np.column_stack([SIZE, _random.random(900)])
GROUPINGS = [Grouping("age", [*"abcd", "unknown"], np.repeat(range(5), [12, 30, 300, 508, 50]))]


@pytest.fixture
def simulation():
    return SimpleNamespace(**runpy.run_path(str(SCRIPT)))


def rates(case, *inputs, batches=20):
    runs = [case(*inputs) for _ in range(batches)]
    return {name: np.mean([run[name] for run in runs]) for name in runs[0]}


def test_random_labels_rarely_give_a_claim(simulation):
    assert max(rates(simulation.random_labels, SCORES, GROUPINGS).values()) <= 0.07


@pytest.mark.parametrize("size", [10, 30, 300])
def test_skew_and_variance_are_not_taken_for_a_gap(simulation, size):
    found = rates(simulation.equal_means, *simulation.shapes(SCORES)["more skewed"], size)
    welch = found.pop("permuted Welch")
    assert max(found.values()) <= 0.07
    assert welch > 0.1 or size > 10  # the case is hard enough to fail the usual method


@pytest.mark.parametrize("kept", [1, 0.05])
def test_intervals_cover(simulation, kept):
    scores = SCORES * (np.arange(900) < 900 * kept)[:, None]
    found = rates(simulation.coverage, scores, 30, batches=10)
    assert min(found[f"covers {what}"] for what in ("mean", "gap", "paired")) >= 0.93


def test_the_detectable_gap_is_found_four_times_in_five(simulation):
    found = rates(simulation.power, SCORES, GROUPINGS, 200, batches=10)
    assert found["found"] == pytest.approx(0.8, abs=0.08)


def test_a_gap_from_profile_size_vanishes(simulation):
    found = rates(simulation.confounded, SCORES, COVARIATES, 200, batches=4)
    assert found["raw gap"] < -0.05
    assert abs(found["adjusted gap"]) < 0.005
    assert found["covers gap"] >= 0.93


def test_adjustment_keeps_a_real_gap_and_equals_least_squares():
    codes = (SIZE + np.random.default_rng(1).normal(size=900) > 3.5).astype(int)
    scores = SCORES - 0.1 * (codes == 0)[:, None]
    found = adjusted_gaps(scores, COVARIATES, Grouping("g", ["a", "b"], codes), 10)
    assert (found["adjusted_gap_low"][0] < -0.1).all()
    assert (found["adjusted_gap_high"][0] > -0.1).all()
    assert (found["adjusted_gap_high"][0] < 0).all()
    few = slice(150)  # too few users for the splines to bend
    found = adjusted_gaps(scores[few], COVARIATES[few], Grouping("g", ["a", "b"], codes[few]), 10)
    design = np.column_stack([codes[few] == 0, np.ones(150), COVARIATES[few]])
    assert found["adjusted_gap"][0] == pytest.approx(np.linalg.lstsq(design, scores[few])[0][0])


def test_groups_that_profile_size_defines_cannot_be_adjusted():
    codes = np.arange(900) % 2
    covariates = np.column_stack([codes + 1.0, COVARIATES[:, 1]])
    found = adjusted_gaps(SCORES, covariates, Grouping("g", ["a", "b"], codes), 10)
    assert np.isnan(found["adjusted_gap"]).all()
