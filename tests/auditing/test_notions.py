import numpy as np
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
from scipy import sparse, stats
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from recaudit.analyses.disparity import MEASURES, measures
from recaudit.analyses.popularity import gini
from recaudit.groups.groupings import Grouping
from recaudit.statistics import parities
from recaudit.statistics.leakage import auc_within_folds, held_out_scores, leakage_auc


def test_disparity_measures_worked_on_paper():
    found = dict(zip(MEASURES, measures(np.array([0.4, 0.1, 0.4]), np.full(3, 0.01)), strict=True))
    assert found == pytest.approx(
        {
            "worst": 0.1,
            "difference": 0.3,
            "ratio": 0.25,
            "variance": 0.02,
            "variance_corrected": 0.02,
            "recgap": 0.2,
        }
    )
    assert measures(np.zeros(3), np.zeros(3)).tolist() == [0, 0, 1, 0, 0, 0]
    assert measures(np.array([0.3]), np.array([0.1])).tolist() == [0.3, 0, 1, 0, 0, 0]


def test_item_distance_worked_on_paper():
    items = sparse.csr_array(np.array([[1.0, 1, 0], [1, 0, 1], [0, 0, 1]]))
    for codes, expected in ([0, 1, 1], 2 / 3), ([1, 1, 0], 3 / 4):
        counts = parities.item_counts(items, np.array(codes), 2)
        assert parities.item_distance(counts, np.ones(2, bool)) == pytest.approx([expected] * 2)


def test_wasserstein_agrees_with_scipy():
    random = np.random.default_rng(0)
    scores, codes = random.random(200).round(1), random.integers(3, size=200)
    expected = [
        stats.wasserstein_distance(scores[codes == g], scores[codes != g]) for g in range(3)
    ]
    values, ranks = np.unique(scores, return_inverse=True)
    found = parities.wasserstein(np.diff(values), ranks, Grouping("g", [*"abc"], codes), 0)
    assert found.value == pytest.approx(expected)


def test_equal_opportunity_has_the_range_that_noise_reaches(shop, shop_tables):
    hits = shop.lists.filter(model="ItemKNN").join(shop.held_out, ["user_id", "item_id"])
    rates, random = np.bincount(hits["user_id"], minlength=300)[:290] / 3, np.random.default_rng(0)
    shuffled = random.permuted(np.tile(rates, (4000, 1)), axis=1)
    gaps = shuffled[:, :100].mean(1) - shuffled[:, 100:].mean(1)
    row = shop_tables.notions.filter(model="ItemKNN", k=10, group="F", notion="equal_opportunity")
    found = row.select("random_low", "random_high").row(0)
    assert found == pytest.approx(np.quantile(gaps, [0.025, 0.975]), rel=0.1)


def test_generalised_parity_agrees_with_the_kernel_sum_over_all_pairs():
    random = np.random.default_rng(0)
    age = random.uniform(10, 70, 400)
    scores = age / 100 + random.random(400) / 4
    kernel = stats.norm.pdf(age[:, None] - age, scale=1.06 * age.std() * 400**-0.2)
    expected = np.abs(kernel @ scores / kernel.sum(axis=1) - scores.mean()).mean()
    assert parities.generalised_parity(scores, age, 5, 0).value == pytest.approx(
        expected, rel=0.005
    )


def test_error_rates_agree_with_fairlearn_over_all_candidate_pairs(shop, shop_tables):
    pair = ["user_id", "item_id"]
    listed = shop.lists.filter(model="LightGCN").select(*pair, listed=1)
    candidates = (
        shop.users.drop_nulls("gender")
        .join(pl.DataFrame({"item_id": range(80)}), how="cross")
        .join(shop.train, pair, "anti")
        .join(shop.held_out.with_columns(wanted=1), pair, "left")
        .join(listed, pair, "left")
        .fill_null(0)
    )
    rates = (
        MetricFrame(
            metrics={
                "true": true_positive_rate,
                "false": false_positive_rate,
                "treatment": lambda wanted, shown: np.sum(wanted > shown) / np.sum(wanted < shown),
            },
            y_true=candidates["wanted"].to_numpy(),
            y_pred=candidates["listed"].to_numpy(),
            sensitive_features=(candidates["gender"] == "F").to_numpy(),
        )
        .by_group.diff()
        .iloc[1]
    )
    rows = shop_tables.notions.filter(model="LightGCN", k=10, grouping="gender", group="F")
    found = dict(rows.select("notion", "value").iter_rows())
    assert found["equal_opportunity"] == pytest.approx(rates["true"])
    assert found["false_positive_rate"] == pytest.approx(rates["false"])
    assert found["equalised_odds"] == pytest.approx(rates[["true", "false"]].abs().max())
    assert found["treatment_equality"] == pytest.approx(rates["treatment"])


def test_popularity_agrees_with_counting_rows(shop, shop_tables):
    share = shop.train.group_by("item_id").agg(share=pl.len() / 300)
    lists = shop.lists.filter(pl.col("rank") <= 5, pl.col("user_id").is_in([288, 289]), model="Pop")
    row = shop_tables.popularity.filter(model="Pop", k=5, group="X").row(0, named=True)
    assert row["coverage"] == lists["item_id"].n_unique() / 80
    assert row["mean_popularity"] == pytest.approx(lists.join(share, "item_id")["share"].mean())
    counts = np.bincount(lists["item_id"], minlength=80)
    assert row["gini"] == pytest.approx(np.abs(counts[:, None] - counts).mean() / 2 / counts.mean())
    assert gini(np.ones(5), 5) == 0


def test_leakage_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    member = random.random(500) < 0.3
    items = (random.random((500, 40)) < 0.15 + 0.2 * np.outer(member, np.arange(40) < 6)) * 1.0
    folds, rows = np.arange(500) % 5, normalize(items)
    scores = held_out_scores(sparse.csr_array(items), member[:, None], folds)
    aucs, pairs = [], []
    for here in (folds == fold for fold in range(5)):
        theirs = Ridge().fit(rows[~here], member[~here]).predict(rows[here])
        assert stats.pearsonr(scores[here, 0], theirs).statistic > 0.999
        aucs.append(roc_auc_score(member[here], scores[here, 0]))
        pairs.append(member[here].sum() * (~member[here]).sum())
    found = auc_within_folds(scores, member[:, None], folds).item()
    assert found == pytest.approx(np.average(aucs, weights=pairs))
    assert found > 0.7


def test_lists_that_say_nothing_leak_nothing():
    random = np.random.default_rng(0)
    member = random.random((400, 40)) < 0.05
    assert (leakage_auc(sparse.csr_array(np.ones((400, 10))), np.arange(400), member) == 0.5).all()
    noise = sparse.csr_array((random.random((400, 60)) < 0.2) * 1.0)
    assert leakage_auc(noise, np.arange(400), member).mean() == pytest.approx(0.5, abs=0.03)


def test_a_classifier_that_does_not_converge_gives_no_figure(monkeypatch):
    random, users = np.random.default_rng(0), 10_000
    items = random.choice(3, users, p=[0.98, 0.015, 0.005])  # nearly all have the same list
    lists = sparse.csr_array((np.ones(users), items, np.arange(users + 1)))
    member = random.choice(4, users, p=[0.1, 0.6, 0.29, 0.01])[:, None] == np.arange(4)
    monkeypatch.setattr("recaudit.statistics.leakage._MOST_STEPS", 15)
    assert leakage_auc(lists, np.arange(users), member) == pytest.approx(0.5, abs=0.03)
    monkeypatch.setattr("recaudit.statistics.leakage._MOST_STEPS", 1)
    assert np.isnan(leakage_auc(lists, np.arange(users), member)).all()
