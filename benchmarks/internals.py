"""What two of training's own parts cost, on one thread: `python benchmarks/internals.py SPLIT`.

They are the sparse product, beside torch's `embedding_bag`, and LightGCN's checkpoints.
"""

import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import torch
from gpu_check import lastfm_sized

from recaudit.models.lightgcn import LightGCN
from recaudit.ops.sparse import multiply, multiply_wide
from recaudit.training.checkpoint import Checkpoint
from recaudit.training.fitting import Trainer, validation_task
from recaudit.training.machine import tune_process
from recaudit.training.tensor_split import Split

EPOCHS = 120


class TimedCheckpoint(Checkpoint):
    def save(self, state):
        super().save(state)
        saves.append(self._saving_took)


torch.set_num_threads(1)
tune_process("LightGCN", torch.device("cpu"))
split, saves = Split.read(Path(sys.argv[1])), []
for title, train in {"the split": split.train, "Last.fm's size": lastfm_sized("cpu")}.items():
    vectors = torch.randn(train.n_items, 64)
    for name, product in {"our kernel": multiply, "embedding_bag": multiply_wide}.items():
        best = min(timeit.repeat(partial(product, train.history, vectors), number=1, repeat=15))
        print(f"{title}, {name}: {1000 * best:.1f} ms")

with tempfile.TemporaryDirectory() as folder:
    trainer = Trainer(LightGCN, LightGCN.Settings(epochs=EPOCHS, min_epochs=EPOCHS), 1)
    started = time.perf_counter()
    trainer.fit(validation_task(split, None, 1), TimedCheckpoint(Path(folder, "state.pt"), ""))
    print(
        f"checkpoints: {len(saves)}, in {sum(saves):.2f} of {time.perf_counter() - started:.0f} s"
    )
