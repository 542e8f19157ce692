import json

import pytest

from recaudit.core.trials import Lanes
from recaudit.models.itemknn import ItemKNN
from recaudit.training.fitting import Trainer, validation_task
from recaudit.training.searching import run_trial

LISTS = {"k": [1, 2, 5, 100], "shrink": [0, 10, 30], "alpha": [0.25, 0.5]}
WITH_A_RANGE = {"k": {"low": 1, "high": 12, "log": True}, "alpha": [0.25, 0.5]}


@pytest.mark.parametrize(
    ("space", "lanes"), [(LISTS, Lanes(2, 10)), (LISTS, Lanes(5, 2)), (WITH_A_RANGE, Lanes(1, 10))]
)
def test_no_settings_are_tried_twice_even_by_jobs_that_run_at_once(crowds, space, lanes):
    def trainer_for(tried):
        return Trainer(ItemKNN, ItemKNN.completed(ItemKNN.Settings(**tried), crowds.train), 1)

    task, size, trials = validation_task(crowds, None, 1), lanes.trials_in_a_job, []
    for number in range(24):
        job = number // size
        known = [one for one in trials if not 0 < job - one.number // size < lanes.count]
        trials.append(run_trial(number, known, space, trainer_for, task, max, 1, lanes))

    assert len({json.dumps(trial.settings) for trial in trials}) == 24
    if space is LISTS:
        assert trials[0].settings == {"k": 100, "shrink": 10, "alpha": 0.25}
