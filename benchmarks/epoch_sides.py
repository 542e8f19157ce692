"""Time one epoch and its validation, for one library, in a process of its own.

Both sides get the same split and RecBole's default settings. The answer is a line of JSON.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import torch
from recbole_twins import recbole_defaults

EVALUATION_BATCHES = (4096, 2**16, 2**22)  # RecBole's default, and two that suit other models


def clock():
    """On one CPU thread, CPU time, which equals wall time on an idle machine."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.process_time()
    return time.perf_counter()


class Budget:
    """Cuts a pass over batches short, and counts each batch left out at the median batch's time."""

    def __init__(self, seconds):
        self.seconds, self.left_out = seconds, 0.0

    def over(self, batches, count):
        marks = [clock()]
        for batch in batches:
            yield batch
            marks.append(time.perf_counter() if torch.cuda.is_initialized() else clock())
            done = len(marks) - 1
            if 3 <= done < count and marks[-1] - marks[0] > self.seconds:
                times = [after - before for before, after in pairwise(marks)]
                self.left_out = (count - done) * statistics.median(times)
                return

    def time(self, work):
        """Seconds for a whole pass, and whether part of that is extrapolated."""
        passes, began = [], clock()
        while not passes or (len(passes) < 5 and clock() - began < self.seconds / 2):
            self.left_out, started = 0.0, clock()
            work()
            passes.append(clock() - started + self.left_out)
        return min(passes), self.left_out > 0


def recbole_setup(table, model, folder, device="cpu", **options):
    """Stock RecBole's config, loaders and trainer on our split."""
    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.utils import get_model, get_trainer, init_seed

    from recaudit.models.recbole import patches

    warnings.simplefilter("ignore")
    patches.apply()
    sys.argv = sys.argv[:1]
    parts = ["train", "valid", "test"]
    (folder / "split").mkdir()
    style = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    for part in parts:
        rows = table.filter(pc.field("part") == part).select(["user_id", "item_id"])
        with (folder / "split" / f"split.{part}.inter").open("wb") as file:
            file.write(b"user_id:token\titem_id:token\n")
            pyarrow.csv.write_csv(rows, file, style)
    options |= {"data_path": str(folder), "benchmark_filename": parts, "show_progress": False}
    options |= {"checkpoint_dir": str(folder), "gpu_id": "0" if device == "cuda" else ""}
    config = Config(model, "split", config_dict=options)
    init_seed(config["seed"], config["reproducibility"])
    dataset = create_dataset(config)
    loaders = data_preparation(config, dataset)
    network = get_model(model)(config, loaders[0].dataset).to(config["device"])
    return config, loaders, get_trainer(config["MODEL_TYPE"], model)(config, network)


def limited(loader, budget):
    kind = type(loader)
    members = {"__iter__": lambda self: budget.over(kind.__iter__(self), len(self))}
    loader.__class__ = type("Limited", (kind,), members)
    return loader


def recbole_validation(config, valid, trainer, model, budget):
    """A pass with the evaluation batch size that suits the model best."""
    from recbole.data.dataloader import FullSortEvalDataLoader

    passes = []
    pairwise_network = model in ("NeuMF", "NNCF")  # the largest batch would take them minutes
    for size in EVALUATION_BATCHES[: 2 if pairwise_network else None]:
        config["eval_batch_size"] = trainer.test_batch_size = size
        if size > valid.dataset.item_num * valid.dataset.user_num * 16:
            continue
        loader = limited(FullSortEvalDataLoader(config, valid.dataset, valid._sampler), budget)

        def validate(loader=loader):
            for name in trainer.model.other_parameter() or {}:  # as a training step does
                if name.startswith(("restore", "i_embedding")):
                    setattr(trainer.model, name, None)
            trainer.evaluate(loader, load_best_model=False)

        passes.append(budget.time(validate))
    return min(passes)


def time_recbole(table, model, device, budget):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        config, (train, valid, _), trainer = recbole_setup(table, model, Path(folder), device)
        trainer.eval_collector.data_collect(train)
        limited(train, budget)
        training = budget.time(lambda: trainer._train_epoch(train, 0))
        budget.seconds /= 2
        return training, recbole_validation(config, valid, trainer, model, budget)


def time_ours(table, model, device, budget):
    from recaudit.models import registry
    from recaudit.training.adam import Adam
    from recaudit.training.loop import run_epoch
    from recaudit.training.machine import tune_process
    from recaudit.training.regime import Regime
    from recaudit.training.task import Task
    from recaudit.training.tensor_split import Split

    tune_process(model, torch.device(device))
    split = Split.from_table(table, device)
    network = registry.load(model)(split.train, recbole_defaults(model)).to(device)
    regime, task = Regime(network, split.train), Task(split.train, split.train, split.valid)
    optimiser = Adam(network.parameters(), network.settings.learning_rate)
    # Load the kernels first. Start-up counts in the whole-study benchmark.
    run_epoch(regime, optimiser)
    replace(task, held_out=split.valid.where(split.valid.users <= split.valid.users[0])).ndcg(
        network
    )
    training = budget.time(lambda: run_epoch(regime, optimiser))
    return training, budget.time(lambda: task.ndcg(network))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("side", choices=["recaudit", "recbole"])
    parser.add_argument("split", type=Path)
    parser.add_argument("model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--budget", type=float, default=4)
    given = parser.parse_args()
    side = time_ours if given.side == "recaudit" else time_recbole
    table = pq.read_table(given.split)
    train, valid = side(table, given.model, given.device, Budget(given.budget))
    print(json.dumps({"train": train[0], "valid": valid[0], "extrapolated": train[1] or valid[1]}))
