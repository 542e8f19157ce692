"""One run of stock RecBole with all its defaults on our split: `SPLIT MODEL SEED`."""

import json
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pyarrow.parquet as pq
from epoch_sides import recbole_setup

split, model, seed = sys.argv[1:]
table = pq.read_table(split)
os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # it reloads its own pickle
with tempfile.TemporaryDirectory() as folder, chdir(folder):
    _, (train, valid, test), trainer = recbole_setup(table, model, Path(folder), seed=int(seed))
    trainer.fit(train, valid, verbose=False)
    ndcg = trainer.evaluate(test)["ndcg@10"]
print(
    json.dumps(
        {"seconds": time.process_time(), "ndcg": ndcg, "epochs": len(trainer.train_loss_dict)}
    )
)
