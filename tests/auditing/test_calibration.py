"""A quick, seeded run of benchmarks/calibration.py, on generated scores as skewed as NDCG."""

import calibration
import numpy as np
import pytest

from recaudit.groups.groupings import Grouping

_random = np.random.default_rng(0)
SIZE = _random.normal(4, 0.9, 900)
_level = np.clip(0.15 + 0.12 * (SIZE - 3.5).clip(0) ** 2, 0, 0.6)[:, None]
SCORES = np.minimum(_level * _random.gamma(2, 0.6, (900, 3)), 1) * (_random.random((900, 1)) > 0.2)
GROUPINGS = [Grouping("age", [*"abcd", "unknown"], np.repeat(range(5), [12, 30, 300, 508, 50]))]


@pytest.fixture
def simulation():
    calibration.random = np.random.default_rng(0)
    return calibration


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
