"""How far an epoch with RecBole's settings is from the time of its matrix products alone.

    OMP_NUM_THREADS=1 python benchmarks/arithmetic.py SPLIT

The products are counted by hand, forwards and backwards, and priced at this machine's rates for a
large dense product and for a sparse one on the split's graph. Look-ups, dropout, activations and
Adam count as free.
"""

import sys
import time
import timeit

import pyarrow.parquet as pq
import torch
from epoch_sides import Budget, time_ours

from recaudit.ops.dense import product
from recaudit.ops.graph import normalised_adjacency
from recaudit.ops.sparse import multiply
from recaudit.training.tensor_split import Split

WIDTH, BATCH = 64, 2048


def rate(work, multiply_adds):
    return multiply_adds / min(timeit.repeat(work, number=1, repeat=30, timer=time.process_time))


def distinct_ids(train, rows):
    """The users, the positives and all the items of a batch of triples."""
    drawn = torch.randperm(len(train))[:rows]
    users, positives = train.users[drawn], train.items[drawn]
    items = torch.cat([positives, train.sample_absent(users)])
    return users.unique(), positives.unique(), items.unique()


def pairwise_steps(train):
    """Dense and sparse multiply-adds. A product with two gradients counts three times."""
    one_pass = 2 * len(train) * WIDTH
    users, positives, _ = distinct_ids(train, BATCH)
    contrasts = len(users) * train.n_users + len(positives) * train.n_items
    layer = (train.n_users + train.n_items) * 2 * WIDTH * WIDTH
    return {
        "LightGCN": (0, 2 * 2 * one_pass),
        "NGCF": (3 * 3 * layer, 2 * 3 * one_pass),
        "SGL": (3 * contrasts * WIDTH, 2 * 3 * (1 + 0.9 + 0.9) * one_pass),
        "DGCF": (0, (2 + 3 + 3) * one_pass),  # a plain product, the affinities, a routed product
    }


def pointwise_steps(train):
    users, _, items = distinct_ids(train, BATCH // 2)
    ids = len(users) + len(items)
    entries = float(train.profile_sizes[users].sum() + train.popularity[items].sum())
    convolutions = ids * 15 * 5 * 32 * 128 * (1 + 2 / 5)  # a pool passes back one place in five
    return {
        "DMF": (3 * ids * 2 * WIDTH * WIDTH, 2 * entries * WIDTH),
        "NeuMF": (3 * BATCH * (128 * 128 + 128 * 64), 0),
        "NNCF": (convolutions + 3 * BATCH * (832 * 128 + 128 * 64 + 64 * 32 + 32 * 16), 0),
    }


table = pq.read_table(sys.argv[1])
train = Split.from_table(table).train
graph = normalised_adjacency(train.history)
square, nodes = torch.randn(1024, 1024), torch.randn(graph.n_rows, WIDTH)
dense_rate = rate(lambda: product(square, square), 1024**3)
sparse_rate = rate(lambda: multiply(graph, nodes), 2 * len(train) * WIDTH)
print(f"Multiply-adds a second: {dense_rate:.2g} dense, {sparse_rate:.2g} sparse")
print("| model | products, s | training, s | ratio |")
for rows, counts in (BATCH, pairwise_steps(train)), (BATCH // 2, pointwise_steps(train)):
    for model, (dense, sparse) in counts.items():
        floor = len(train) / rows * (dense / dense_rate + sparse / sparse_rate)
        (seconds, _), _ = time_ours(table, model, "cpu", Budget(2))
        print(f"| {model} | {floor:.3g} | {seconds:.3g} | {seconds / floor:.1f} |", flush=True)
