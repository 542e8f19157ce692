"""CPU seconds to fit a model, and to list 100 items for every user: `SIDE SPLIT MODEL`.

Imports are left out. LightGCN gets LensKit's default batch and the same width, layers and epochs.
"""

import sys
import time

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

EPOCHS, BATCH, NEIGHBOURS, DEPTH = 5, 8192, 100, 100


def lenskit_job(model):
    from lenskit.batch import recommend
    from lenskit.data import from_interactions_df
    from lenskit.graphs.lightgcn import LightGCNScorer
    from lenskit.knn import ItemKNNScorer
    from lenskit.pipeline import topn_pipeline

    def fit(table):
        rows = table.filter(pc.field("part") == "train").select(["user_id", "item_id"])
        data = from_interactions_df(rows.to_pandas())
        if model == "ItemKNN":
            scorer = ItemKNNScorer(max_nbrs=NEIGHBOURS, save_nbrs=NEIGHBOURS, feedback="implicit")
        else:
            scorer = LightGCNScorer(
                embedding_size=64, layer_count=2, epochs=EPOCHS, batch_size=BATCH
            )
        pipeline = topn_pipeline(scorer)
        pipeline.train(data)
        return lambda: recommend(pipeline, data.users.ids().tolist(), DEPTH, n_jobs=1)

    return fit


def similaripy_job(_):
    import similaripy
    from scipy import sparse

    def fit(table):
        rows = table.filter(pc.field("part") == "train")
        ids = [
            rows[name].dictionary_encode().combine_chunks().indices
            for name in rows.column_names[:2]
        ]
        matrix = sparse.csr_matrix(
            (np.ones(len(rows), np.float32), [one.to_numpy() for one in ids])
        )
        quiet = {"verbose": False, "num_threads": 1, "format_output": "csr"}
        weights = similaripy.cosine(matrix.T, k=NEIGHBOURS, **quiet).T
        return lambda: similaripy.dot_product(matrix, weights, k=DEPTH, filter_cols=matrix, **quiet)

    return fit


def recaudit_job(model):
    import torch
    from recbole_twins import recbole_defaults

    from recaudit.models import registry
    from recaudit.training.adam import Adam
    from recaudit.training.loop import run_epoch
    from recaudit.training.machine import tune_process
    from recaudit.training.regime import Regime
    from recaudit.training.task import Task
    from recaudit.training.tensor_split import Split

    tune_process(model, torch.device("cpu"))
    kind = registry.load(model)

    def fit(table):
        split = Split.from_table(table)
        if model == "ItemKNN":
            network = kind(split.train, kind.Settings(k=NEIGHBOURS, shrink=0, alpha=0.5))
        else:
            network = kind(split.train, recbole_defaults(model, batch_size=BATCH))
            regime, optimiser = Regime(network, split.train), Adam(network.parameters(), 0.01)
            for _ in range(EPOCHS):
                run_epoch(regime, optimiser)
        task = Task(split.train, split.train, split.test)
        return lambda: list(task.lists(network, DEPTH))

    return fit


name, split, model = sys.argv[1:]
table = pq.read_table(split)
fit = globals()[f"{name}_job"](model)
fit(table.slice(0, 2000))()  # both sides load their compiled code first
started = time.process_time()
make_lists = fit(table)
fitted = time.process_time()
make_lists()
print([fitted - started, time.process_time() - fitted])
