from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import ndcg_score

from recaudit.evidence.setup import Setup
from recaudit.groups.settings import GroupSettings
from recaudit.notebook.frames import Naming, observe
from recaudit.statistics.settings import AuditSettings

METRICS = ["ndcg", "recall", "precision", "mrr", "hit"]


def pairs(by_user):
    rows = [(user, str(item)) for user, items in by_user.items() for item in items]
    return pl.DataFrame(rows, ["user_id", "item_id"], orient="row")


def user_metrics(lists, held_out, ks, train=None, items=None, ratings=None):
    tested = pairs(held_out).with_columns(gender=pl.lit("F"), rating=ratings)
    frames = {"held_out": tested, "train": train and pairs(train), "items": items}
    observations, _ = observe(
        Setup(dataset="toy", audit=AuditSettings(), repeats=True),
        pairs(lists).with_row_index("rank"),
        frames | {"valid": None, "users": None},
        Naming.of(None if ratings is None else {"rating": "rating"}),
        k=ks,
        metrics=None,
        grouping=GroupSettings(),
        families={},
    )
    (run,) = next(observations).lists.runs.by_system["model"]
    (scores,) = run.scores()
    return pl.concat(scores.frames(frames["held_out"]["user_id"].unique().sort()))


def test_a_case_worked_on_paper():
    lists = {"a": "xpyq", "b": "0123456789", "stranger": "p"}
    scores = user_metrics(lists, {"a": "pqr", "b": "z", "no list": "p"}, [4, 2, 10])
    # Alone, p would be second and q third.
    assert scores["item_ndcg"].gather([0, 3]).to_list() == pytest.approx(
        [(1 / np.log2(3) + 1 / 2) / 3, 1 / np.log2(3) / 3]
    )
    scores = scores.filter(pl.col("user_id") != "b").select("user_id", "k", *METRICS)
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
    scores = user_metrics(lists, held_out, [1, 10, 20])
    for k in (1, 10, 20):
        for name, values in expected.items():
            assert scores.filter(k=k)[name].to_numpy() == pytest.approx(values[:, k - 1])


def test_graded_ndcg_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    gains = random.integers(1, 6, (50, 30)) * (random.random((50, 30)) < 0.4)
    scores, names = random.random(gains.shape), [f"{user:02}" for user in range(50)]
    lists = dict(zip(names, (-scores).argsort(), strict=True))
    held_out = {name: row.nonzero()[0] for name, row in zip(names, gains, strict=True)}
    found = user_metrics(lists, held_out, [10], ratings=gains[gains > 0])["graded_ndcg"]
    expected = [ndcg_score([row], [own], k=10) for row, own in zip(gains, scores, strict=True)]
    assert found.to_list() == pytest.approx(expected)


def test_harms_worked_on_paper():
    items = pl.DataFrame(
        {"item_id": [*"pqxy"], "categories": ["war", "war|love", "love", "love|war"]}
    )
    train = {"a": "pq", "b": "px", "c": "x", "d": "x"}
    row = user_metrics({"a": "xy"}, {"a": "y"}, [2], train, items).row(0, named=True)
    assert row["miscalibration"] == pytest.approx(jensenshannon([3, 1], [1, 3], base=2) ** 2)
    assert row["popularity_lift"] == pytest.approx((3 + 0) / (2 + 1) - 1)
    assert row["diversity"] == pytest.approx(1 - 2**-0.5)
    row = user_metrics({"a": "x"}, {"a": "y"}, [1], train, items).row(0, named=True)
    assert (row["popularity_lift"], row["diversity"]) == (pytest.approx(1), None)
