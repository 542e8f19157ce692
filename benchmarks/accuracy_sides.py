"""One library's validation NDCG@10 against CPU seconds, with its own defaults.

    python benchmarks/accuracy_sides.py recbole SPLIT MODEL SECONDS
    python benchmarks/accuracy_sides.py recaudit SPLIT MODEL NDCG

Both are scored by our ranking, on the users whom our early stopping looks at. The answer is a line
of JSON: for each look, the epochs so far, the seconds so far and the score. Our seconds include
validation. RecBole's are of training alone, and `validation` is what one of its passes would add.
"""

import json
import sys
import tempfile
import time
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow.parquet as pq
import torch
from epoch_sides import Budget, recbole_setup, recbole_validation
from recbole_twins import copy_weights, recbole_defaults

from recaudit.models import registry
from recaudit.models.base import Scorer
from recaudit.models.interactions import Interactions
from recaudit.training.fitting import Trainer, validation_task
from recaudit.training.loop import derived_seed
from recaudit.training.machine import tune_process
from recaudit.training.tensor_split import Split

SEED = 1
WORSE_EPOCHS = 11  # RecBole's `stopping_step: 10`


def in_recboles_ids(split, task, dataset):
    users, items = (
        torch.tensor(dataset.token2id(field, ids.to_pylist()))
        for field, ids in (("user_id", split.user_ids), ("item_id", split.item_ids))
    )
    shape = dataset.user_num, dataset.item_num
    train, held_out = (
        Interactions.from_pairs(users[rows.users], items[rows.items], *shape)
        for rows in (task.train, task.held_out)
    )
    padding = Interactions.from_pairs(users, torch.zeros_like(users), *shape)
    return replace(task, train=train, seen=train | padding, held_out=held_out)


def until(deadline, loader):
    """The loader's batches, as long as the time lasts."""

    class Limited(type(loader)):
        def __iter__(self):
            for batch in super().__iter__():
                if time.process_time() > deadline():
                    return
                self.batches_given += 1
                yield batch

    loader.__class__, loader.batches_given = Limited, 0


def recbole_side(table, model, budget):
    split = Split.from_table(table)
    task = validation_task(split, None, SEED).for_stopping(derived_seed(SEED, "stopping"))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        started = time.process_time()
        config, (train, valid, _), trainer = recbole_setup(table, model, Path(folder), seed=SEED)
        spent = time.process_time() - started if model == "ItemKNN" else 0.0
        task = in_recboles_ids(split, task, train.dataset)
        twin = registry.load(model)(task.train, recbole_defaults(model))
        trainer.eval_collector.data_collect(train)
        until(lambda: started + budget - spent, train)
        looks = []
        if model == "ItemKNN":
            rows = trainer.model.pred_mat
            twin.scorer = lambda: Scorer(lambda ids: torch.tensor(rows[ids.numpy()].toarray()))
            looks.append((1, spent, task.ndcg(twin).mean()))
        while model != "ItemKNN" and spent < budget:
            started = time.process_time()
            trainer._train_epoch(train, len(looks))
            spent += time.process_time() - started
            copy_weights(model, trainer.model, twin)
            looks.append((train.batches_given / len(train), spent, task.ndcg(twin).mean()))
            if looks[-1][0] - max(looks, key=lambda look: look[2])[0] >= WORSE_EPOCHS:
                break
        seconds, cut = recbole_validation(config, valid, trainer, model, Budget(3))
    return {"looks": looks, "validation": seconds, "extrapolated": cut, "stopped": spent < budget}


class LevelReachedError(Exception):
    pass


def recaudit_side(table, model, level):
    tune_process(model, torch.device("cpu"))
    kind, looks = registry.load(model), []

    def report(history):
        if (score := history[-1].valid_ndcg) is not None:
            looks.append((len(history), time.process_time() - started, score))
            if score >= level:
                raise LevelReachedError

    def fit(rows, report):
        task = validation_task(Split.from_table(rows), None, SEED)
        fitted = Trainer(kind, kind.Settings(), SEED, report=report).fit(task)
        return task.for_stopping(derived_seed(SEED, "stopping")).ndcg(fitted.model).mean()

    fit(table.slice(0, 2000), lambda _: None)  # load the kernels, as RecBole's imports are left out
    started = time.process_time()
    with suppress(LevelReachedError):
        score = fit(table, report)
        if not looks:  # a closed form
            looks.append((1, time.process_time() - started, score))
    return {"looks": looks}


if __name__ == "__main__":
    side, split, model, limit = sys.argv[1:]
    print(json.dumps(globals()[f"{side}_side"](pq.read_table(split), model, float(limit))))
