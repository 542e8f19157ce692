"""Who came back to make a later choice. Only those users can be scored."""

import numpy as np

from recaudit.datasets.overview import Overview
from recaudit.evidence.observations import MEASURED, Measure, Observations
from recaudit.evidence.setup import Setup
from recaudit.groups.people import People

RETURN_RATE = "return_rate"


def observe_returns(setup: Setup, population: People, holdout: Overview) -> Observations | None:
    """`population` are the holdout's users, and then any whom only the user file knows."""
    returned = np.zeros(len(population), bool)
    returned[: len(holdout)] = holdout.returned
    earlier = np.flatnonzero(holdout.earlier)
    known = earlier if holdout.has_history else np.arange(len(population))
    if not setup.has_fixed_split or returned[known].all():
        return None
    measure = Measure("Return rate", "Whether the user made any later choice.", "observed")
    values = returned[known, None, None].astype(float)
    return Observations(
        setup, population.only(known), MEASURED, {RETURN_RATE: measure}, [RETURN_RATE], values
    )
