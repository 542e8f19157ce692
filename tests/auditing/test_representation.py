"""The intervals of "Would more data help?", on scores whose truth is known."""

import numpy as np
import polars as pl
import pytest

from recaudit.analyses.representation import representation
from recaudit.groups.groupings import Grouping
from recaudit.statistics.cohorts import Cohorts
from recaudit.training.rebalancing import group_to_vary

SHARES = pl.DataFrame({"share": [0.0, 0.25, 0.5, 0.75, 1.0, 0.3], "actual": [False] * 5 + [True]})
SIDES = np.repeat([0, 1], [150, 350]).astype(np.int32)
TRIALS = 300  # each is a metric of its own


@pytest.mark.parametrize("luck_of_draws", [0, 0.02])
def test_two_seeds_give_intervals_that_cover_and_are_of_use(luck_of_draws):
    rng = np.random.default_rng(0)
    truth = np.where(SIDES[:, None], 0.2, 0.1 + 0.1 * SHARES["share"].to_numpy())[..., None]
    own = rng.uniform(-0.05, 0.05, (1, len(SIDES), 1, TRIALS))
    of_test_rows = rng.uniform(-0.05, 0.05, (2, len(SIDES), 1, TRIALS))
    of_draws = rng.normal(0, luck_of_draws, (2, 2, len(SHARES), TRIALS))[:, SIDES]
    rows = representation(
        truth + own + of_test_rows + of_draws,
        SHARES,
        pl.Series("metric", map(str, range(TRIALS))),
        Cohorts([Grouping("side", ["a", "b"], SIDES)]),
        10,
    ).filter(group="a", share=0.5)
    for name, value in {"mean": 0.15, "gap": -0.05, "gap_change": 0.02}.items():
        assert ((rows[f"{name}_low"] <= value) & (value <= rows[f"{name}_high"])).mean() > 0.91
    # The spread of two seeds at one share alone would make them four times as wide.
    assert (rows["mean_high"] - rows["mean_low"]).mean() < 0.02 + 4 * luck_of_draws


@pytest.mark.parametrize(
    ("shares", "varied"),
    [([0.92, 0.08], 1), ([0.3, 0.7], 0), ([0.02, 0.13, 0.6, 0.25], 1), ([0.03, 0.9, 0, 0.07], 3)],
)
def test_the_group_in_question_is_never_the_largest(shares, varied):
    assert group_to_vary(np.array(shares)) == varied
