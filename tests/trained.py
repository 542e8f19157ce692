"""Fitting a model as a training job does."""

from types import SimpleNamespace

import pyarrow.parquet as pq

from recaudit.training.assessment import assess
from recaudit.training.evaluation import Evaluation
from recaudit.training.fitting import Trainer, validation_task


def train(kind, settings, split, seed=1, checkpoint=None, **options):
    task = validation_task(split, None, seed)
    fitted = Trainer(kind, settings, seed, **options).fit(task, checkpoint)
    return SimpleNamespace(**fitted._asdict(), health=assess(fitted, task.ndcg(fitted.model)))


def step_arguments(folder, table, **changes):
    """For `recaudit.workflow.steps.train.run`."""
    folder.mkdir(exist_ok=True)
    names = ("split", "recommendations", "validation", "training", "record")
    given = {name: folder / name for name in names}
    pq.write_table(table, given["split"])
    given |= {"model": "NGCF", "settings": {"epochs": 6, "averaging": 0.5}, "seed": 1}
    given |= {"evaluation": Evaluation(), "repeats": False, "family": "GNN", "fingerprint": "a"}
    return given | {"device": "cpu", "memory_limit_mb": None, "label": "toy"} | changes
