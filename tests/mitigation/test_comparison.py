import numpy as np
import pytest
from scipy import sparse

from recaudit.analyses.remedies import outcomes, remedy_columns
from recaudit.groups.groupings import Grouping
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.leakage import leakage_auc, leakage_change

GENDER = Grouping("gender", ["F", "M"], np.arange(800) % 2)


@pytest.mark.parametrize(
    ("women", "men", "outcome"),
    [
        (0.05, 0.0, "narrowed"),
        (0.03, -0.03, "narrowed"),
        (0.0, -0.05, "levelling down"),
        (-0.02, -0.08, "levelling down"),
        (0.3, 0.0, "reversed"),
        (-0.05, 0.0, "widened"),
        (0.04, 0.04, "no clear change"),
    ],
)
def test_outcomes(women, men, outcome):
    rng = np.random.default_rng(0)
    plain = rng.uniform(0.2, 0.4, 400).repeat(2) + 0.1 * GENDER.codes
    noise = np.tile([0.02, 0.02, -0.02, -0.02], 200)
    after = plain + np.where(GENDER.codes, men, women) + noise
    found = remedy_columns(plain, after, Cohorts([GENDER]), 10)
    assert outcomes(found, 1).tolist() == [outcome, outcome]
    assert found["mean_change"] == pytest.approx([women, men])
    assert found["plain_gap"][0] == pytest.approx(-0.1)
    assert found["gap_change_low"][0] < women - men < found["gap_change_high"][0]


def test_the_change_in_leakage_and_its_interval():
    rng = np.random.default_rng(0)
    everyone, member = np.arange(800), GENDER.codes[:, None] == 0

    def lists(tell):
        chances = 0.2 + tell * member * (np.arange(40) < 5)
        return sparse.csr_array(rng.random((800, 40)) < chances, dtype=np.float32)

    pair = lists(0.4), lists(0.0)
    before, after, change, _, high = leakage_change(*pair, everyone, member)
    assert [before, after] == [leakage_auc(items, everyone, member) for items in pair]
    assert change < high < -0.2
    alike = np.array(
        [leakage_change(lists(0.2), lists(0.2), everyone, member)[2:, 0] for _ in range(60)]
    )
    assert ((alike[:, 1] < 0) & (alike[:, 2] > 0)).mean() >= 0.85
    assert (alike[:, 2] - alike[:, 1]).mean() / 3.92 == pytest.approx(alike[:, 0].std(), rel=0.3)
