"""Check that every model trains and ranks on a GPU, and agrees with the CPU to rounding.

    PYTHONPATH=src python benchmarks/gpu_check.py [MODEL...]

It also counts the host's waits in a step, compares recorded steps with plain ones, and measures
memory at Last.fm 360K's size. Needs only torch, Numba and PyArrow.
"""

import sys
import time
import warnings
from dataclasses import fields

import numpy as np
import pyarrow as pa
import torch

from recaudit.errors import TrainingError
from recaudit.models import registry
from recaudit.models.base import NeuralRecommender
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.slates import slates
from recaudit.training.adam import Adam
from recaudit.training.assessment import assess
from recaudit.training.fitting import Trainer, final_task, validation_task
from recaudit.training.loop import run_epoch
from recaudit.training.machine import choose_device, explained_shortage, tune_process
from recaudit.training.regime import Regime
from recaudit.training.task import Task
from recaudit.training.tensor_split import Split

# Devices draw different random numbers, so the comparison switches off what draws any.
NO_CHANCE = dict.fromkeys(
    ["dropout", "dropout_prob", "message_dropout", "drop_ratio", "cor_weight", "input_dropout"], 0.0
) | {"ssl_sample": None}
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
    loss = "original" if isinstance(batch, Batch) else "softmax"
    model = kind(split.train, settings(kind, loss=loss, **NO_CHANCE)).to(device)
    with torch.no_grad():
        found = [model.eval().scorer().block(split.train.history.all_rows())]
    if isinstance(model, NeuralRecommender):
        model.train().start_epoch()
        total = model.loss(type(batch)(*(column.to(device) for column in batch))).total()
        total.backward()
        gradients = [one.grad.flatten() for one in model.parameters() if one.grad is not None]
        found += [total, torch.cat(gradients)]
    return [value.detach().cpu() for value in found]


def prepared(kind, train, **wanted):
    torch.manual_seed(0)
    model = kind(train, settings(kind, **wanted)).to(train.device)
    return Regime(model, train), Adam(model.parameters(), 0.001)


def waits(kind, train):
    regime, optimiser = prepared(kind, train)
    regime.start_epoch()
    batch = next(regime.batches())
    for mode in ("default", "warn"):
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode(mode)
            regime.objective(batch).backward()
            optimiser.step()
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(warning.message) for warning in caught)


def replay_error(kind, train):
    """How far three epochs' losses move when the steps are recorded."""
    losses = []
    for recorded in (True, False):
        regime, optimiser = prepared(kind, train, batch_size=1000, loss="original", **NO_CHANCE)
        regime.replay = regime.replay if recorded else None
        losses.append([run_epoch(regime, optimiser) for _ in range(3)])
    return float(np.abs(np.divide(*losses) - 1).max())


def lastfm_sized(device, users=360_000, items=160_000, rows=17_800_000):
    ranks = 200 * ((1 + items / 200) ** torch.rand(rows, device=device) - 1)
    owners = torch.randint(users, (rows,), device=device)
    return Interactions.from_pairs(owners, ranks.long().clamp(max=items - 1), users, items)


def at_scale(kind, train):
    """GB and seconds for an epoch and 1,000 users' lists."""
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    regime, optimiser = prepared(kind, train)
    assert np.isfinite(run_epoch(regime, optimiser))
    Task(train, train, train.where(train.users < 1000)).ndcg(regime.model)
    return torch.cuda.max_memory_allocated() / 1e9, time.perf_counter() - started


def limit_memory(gigabytes):
    torch.cuda.set_per_process_memory_fraction(gigabytes * 1e9 / torch.cuda.mem_get_info()[1])


def main():
    device = choose_device("cuda")
    tune_process("LightGCN", device)
    limit_memory(11.3)  # CUDA's own context needs the rest of 12 GB
    here, there = Split.from_table(crowds()), Split.from_table(crowds(), device)
    users = here.train.users[::7].clone()
    batch = Batch(users, here.train.items[::7].clone(), here.train.sample_absent(users))
    slate = next(slates(here.train, here.train.users, here.train.items, 2000, 64, torch.zeros(400)))
    large, failed = lastfm_sized(device), []
    print(torch.cuda.get_device_name(), torch.__version__, f"{len(large):,} rows at scale")
    print("| model | error | waits | replay's error | GB at scale | s at scale |")
    for name in sys.argv[1:] or [name for name, one in registry.BUILT_IN.items() if one.neural]:
        kind = registry.load(name)
        pairs = [
            pair
            for one in (batch, slate)
            for pair in zip(outputs(kind, there, one), outputs(kind, here, one), strict=True)
        ]
        error = max(float((got - right).abs().max() / right.abs().max()) for got, right in pairs)
        trainer = Trainer(kind, settings(kind, epochs=8, learning_rate=0.01), 1)
        fitted = trainer.fit(task := validation_task(there, None, 1))
        lists = final_task(there, 5, 1).lists(fitted.model, 10)
        sound = assess(fitted, task.ndcg(fitted.model)).beats_pop
        sound &= sum(len(there.table(part)) for part in lists) == 6000
        count, drift = waits(kind, there.train), replay_error(kind, there.train)
        gigabytes, seconds = at_scale(kind, large)
        print(f"| {name} | {error:.0e} | {count} | {drift:.0e} | {gigabytes:.1f} | {seconds:.1f} |")
        if not sound or max(error, drift) > TOLERANCE or count:
            failed.append(name)
    limit_memory(2)
    try:
        with explained_shortage():
            at_scale(registry.load("NGCF"), large)
        failed.append("the shortage of memory")
    except TrainingError as error:
        print(f"With 2 GB: {error}")
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
