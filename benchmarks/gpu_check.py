"""Check that every model trains and ranks on a GPU, and agrees with the CPU to rounding.

    PYTHONPATH=src python benchmarks/gpu_check.py

Needs only torch, Numba and PyArrow. `--device cpu` checks the plain torch route on the CPU.
"""

import argparse
import sys
from dataclasses import fields

import numpy as np
import pyarrow as pa
import torch

from recaudit.models import registry
from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Batch
from recaudit.ops import jit
from recaudit.training.fitting import final_task, train
from recaudit.training.machine import choose_device, tune_process
from recaudit.training.tensor_split import Split

# Devices draw different random numbers, so the comparison switches off what draws any.
NO_CHANCE = dict.fromkeys(
    ["dropout", "dropout_prob", "message_dropout", "drop_ratio", "cor_weight"], 0.0
)
TOLERANCE = 1e-3


def crowds():
    rng = np.random.default_rng(0)
    users = np.arange(600).repeat(30)
    items = np.concatenate([rng.permutation(100)[:30] + 100 * (user % 4) for user in range(600)])
    parts = np.tile(["train"] * 24 + ["valid", "test"] * 3, 600)
    return pa.table({"user_id": users.astype(str), "item_id": items.astype(str), "part": parts})


def settings(kind, **wanted):
    names = {field.name for field in fields(kind.Settings)}
    return kind.Settings(**{name: value for name, value in wanted.items() if name in names})


def outputs(kind, split, batch):
    """Scores, loss and gradients. Weights are drawn on the CPU, so one seed gives the same."""
    torch.manual_seed(0)
    device = split.train.device
    model = kind(split.train, settings(kind, **NO_CHANCE)).to(device)
    with torch.no_grad():
        found = [model.eval().scorer().block(split.train.history.all_rows())]
    if isinstance(model, NeuralRecommender):
        model.train().start_epoch()
        loss = model.loss(Batch(*(column.to(device) for column in batch))).total()
        loss.backward()
        found += [loss, torch.cat([parameter.grad.flatten() for parameter in model.parameters()])]
    return [value.detach().cpu() for value in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    device = choose_device(parser.parse_args().device)
    tune_process()
    here, there = Split.from_table(crowds()), Split.from_table(crowds(), device)
    users = here.train.users[::7].clone()
    batch = Batch(users, here.train.items[::7].clone(), here.train.sample_absent(users))
    failed = []
    for name in registry.BUILT_IN:
        kind = registry.load(name)
        jit.COMPILED_DEVICES.add("cpu")
        expected = outputs(kind, here, batch)
        jit.COMPILED_DEVICES.clear()
        pairs = zip(outputs(kind, there, batch), expected, strict=True)
        error = max(
            float((found - right).abs().max() / right.abs().max()) for found, right in pairs
        )
        run = train(kind, settings(kind, epochs=8, learning_rate=0.01), there, 1)
        listed = sum(
            len(there.table(part)) for part in final_task(there, 5, 1).lists(run.model, 10)
        )
        print(f"{name:9} error {error:.1e}, validation NDCG@10 {run.health['valid_ndcg']:.3f}")
        if not (error < TOLERANCE and run.health["beats_pop"] and listed == 6000):
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
