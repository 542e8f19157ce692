from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from recaudit.auditing.scoring import user_metrics

from recaudit.metrics import METRICS


def frames(lists, held_out):
    ranked = [(u, str(i), r) for u, items in lists.items() for r, i in enumerate(items, 1)]
    wanted = [(u, str(i)) for u, items in held_out.items() for i in items]
    return (
        pl.LazyFrame(ranked, ["user_id", "item_id", "rank"], orient="row"),
        pl.DataFrame(wanted, ["user_id", "item_id"], orient="row"),
    )


def test_a_case_worked_on_paper():
    lists, test = frames({"a": "xpyq", "stranger": "p"}, {"a": "pqr", "no list": "p"})
    scores = user_metrics(lists, test, [4, 2, 10])
    assert scores["user_id"].to_list() == ["a", "no list"] * 3
    ndcg = (1 / np.log2(3) + 1 / np.log2(5)) / (1 + 1 / np.log2(3) + 1 / 2)
    assert scores.row(0)[1:] == pytest.approx((4, ndcg, 2 / 3, 2 / 4, 1 / 2, 1))
    assert scores.row(2)[1:] == pytest.approx((2, 1 / (np.log2(3) + 1), 1 / 3, 1 / 2, 1 / 2, 1))
    assert scores["precision"][4] == 2 / 10  # ranks that a short list lacks are misses
    assert not scores.filter(user_id="no list").select(METRICS).to_numpy().any()


def test_agrees_with_recbole(monkeypatch):
    from recbole.evaluator import metrics as theirs

    monkeypatch.setattr(np, "float", float, raising=False)  # RecBole predates its removal
    random = np.random.default_rng(0)
    lists = {f"{u:03}": random.permutation(60)[:20] for u in range(200)}
    held_out = {u: random.permutation(60)[: random.integers(1, 15)] for u in lists}
    hits = np.array([np.isin(lists[u], held_out[u]) for u in lists])
    counts = np.array([len(items) for items in held_out.values()])
    unused = SimpleNamespace()
    expected = {
        "ndcg": theirs.NDCG.metric_info(unused, hits, counts),
        "recall": theirs.Recall.metric_info(unused, hits, counts),
        "precision": theirs.Precision.metric_info(unused, hits),
        "mrr": theirs.MRR.metric_info(unused, hits),
        "hit": theirs.Hit.metric_info(unused, hits),
    }
    scores = user_metrics(*frames(lists, held_out), [1, 10, 20])
    for k in (1, 10, 20):
        for name, values in expected.items():
            assert scores.filter(k=k)[name].to_numpy() == pytest.approx(values[:, k - 1])
