"""What an epoch costs with each mitigation, over the plain model's.

    python benchmarks/mitigation.py DATASET_FOLDER GROUPING MODEL...

DATASET_FOLDER is, say, data/prepared/ml-1m. The methods take turns, and the median counts.
"""

import statistics
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import torch

from recaudit.models import registry
from recaudit.training.adam import Adam
from recaudit.training.fitting import PLAIN
from recaudit.training.loop import run_epoch
from recaudit.training.machine import tune_process
from recaudit.training.mitigations.registry import METHODS, MitigatedRecipe, read_groups
from recaudit.training.mitigations.settings import Mitigation
from recaudit.training.task import Task
from recaudit.training.tensor_split import Split

folder, grouping, *models = sys.argv[1:]
torch.set_num_threads(1)
tune_process(models[0], torch.device("cpu"))
split = Split.from_table(pq.read_table(Path(folder) / "splits/seed-1.parquet"))
labels = pq.read_table(Path(folder) / "groups.parquet", filters=[("grouping", "=", grouping)])
groups, validation = read_groups(labels, split), Task(split.train, split.train, split.valid)
for model in models:
    kind, recipes = registry.load(model), {"plain": PLAIN}
    for method in METHODS:
        if not Mitigation(method=method, group=grouping).unsuitable_for(model):
            recipes[method] = MitigatedRecipe.of(method, groups, 1.0)
    regimes = {
        n: r.regime(kind(split.train, kind.Settings()), split.train) for n, r in recipes.items()
    }
    optimisers = {name: Adam(regime.parameters(), 0.001) for name, regime in regimes.items()}
    seconds = {name: [] for name in regimes}
    for _ in range(5):
        for name, regime in regimes.items():
            started = time.process_time()
            run_epoch(regime, optimisers[name])
            validation.ndcg(regime.model)
            seconds[name].append(time.process_time() - started)
    plain = statistics.median(seconds.pop("plain"))
    ratios = (f"{name} {statistics.median(times) / plain:.2f}x" for name, times in seconds.items())
    print(f"{model}: {plain:.2f} s;", ", ".join(ratios))
