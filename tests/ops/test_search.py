"""Each short cut to the top K gives what sorting every score gives."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recaudit.errors import TrainingError
from recaudit.models.interactions import Interactions
from recaudit.models.itemknn import ItemKNN
from recaudit.ops import dot_search, sparse_product
from recaudit.ops.dot_search import DotSearch
from recaudit.ops.topk import Best
from recaudit.training.ranking import rank

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


def interactions(dense):
    return Interactions.from_pairs(*dense.nonzero(as_tuple=True), *dense.shape)


def assert_sorted_alike(columns, scores, all_scores, barred):
    expected, order = all_scores.masked_fill(barred, -torch.inf).sort(descending=True, stable=True)
    k = scores.shape[1]
    assert torch.equal(columns, order.masked_fill(expected == -torch.inf, -1)[:, :k])
    assert torch.equal(scores, expected[:, :k])


@pytest.mark.usefixtures("route")
@quick
@given(
    st.lists(
        st.tuples(st.sampled_from([-torch.inf, -2.0, -1.0, -0.0, 0.0, 0.5, 3.0]), st.booleans()),
        min_size=1,
        max_size=150,
    ),
    st.integers(1, 40),
)
def test_whole_rows(cells, k):
    values, barred = zip(*cells, strict=True)
    allowed = [n for n, value in enumerate(values) if value > -torch.inf and not barred[n]]
    order = sorted(allowed, key=lambda n: -values[n])[:k]
    best = Best(interactions(torch.tensor([barred])).history, k)
    best.take_whole(torch.tensor([0]), torch.tensor([values]))
    assert best.ranked[0][0].tolist() == order + [-1] * (k - len(order))
    assert best.ranked[1][0, : len(order)].tolist() == [values[n] for n in order]


@pytest.mark.parametrize("k", [1, 20, 3000])
def test_dot_products_with_ties_and_negative_scores(k):
    # Whole numbers make every product exact, and ties common.
    users = torch.randint(-2, 3, (600, 3)).float()
    items = (torch.randn(3000, 3) * torch.rand(3000, 1) * 4).round()
    barred = torch.rand(600, 3000) < torch.rand(600, 1) ** 0.2
    best = Best(interactions(barred).history, k)
    DotSearch(users, items)(torch.arange(600), best)
    assert_sorted_alike(*best.ranked, users @ items.T, barred)


def test_short_items_are_never_scored(monkeypatch):
    users, items = torch.rand(64, 8), torch.rand(20_000, 8) / torch.randperm(20_000)[:, None].add(1)
    scored, product = [], dot_search.product
    monkeypatch.setattr(dot_search, "product", lambda u, i: scored.append(len(i)) or product(u, i))
    best = Best(interactions(torch.zeros(64, 20_000)).history, 10)
    DotSearch(users, items)(torch.arange(64), best)
    assert torch.equal(best.ranked[0], (users @ items.T).topk(10).indices)
    assert sum(scored) < 2000


@pytest.mark.parametrize("side", [0, 1])
def test_a_vector_that_is_not_a_number_is_reported(side):
    tables = torch.rand(5, 8), torch.rand(3000, 8) / torch.arange(1, 3001)[:, None]
    tables[side][-1, 0] = torch.nan
    with pytest.raises(TrainingError, match="NaN"):
        DotSearch(*tables)(torch.arange(5), Best(interactions(torch.zeros(5, 3000)).history, 10))


@pytest.mark.usefixtures("route")
def test_item_knn_on_a_long_tail(monkeypatch):
    monkeypatch.setattr(sparse_product, "_CACHED_ENTRIES", 5000)
    seen = torch.rand(300, 800) < torch.rand(300, 1) ** 4 * 3 / torch.randperm(800).add(3) ** 0.7
    train, matrix = interactions(seen), seen.float()
    model = ItemKNN(train, ItemKNN.Settings(k=5, shrink=0.5, alpha=0.5))

    norms = matrix.sum(0).sqrt()
    cosines = (matrix.T @ matrix / (torch.outer(norms, norms) + (0.5 + 1e-6))).fill_diagonal_(0)
    values, nearest = (part[:, :5] for part in cosines.sort(descending=True, stable=True))
    weights = torch.zeros(800, 800).scatter_(1, nearest, values).T
    scores = model.scorer().block(torch.arange(300))
    torch.testing.assert_close(scores, matrix @ weights)

    (lists,) = rank(model.scorer(), torch.arange(300), train, train, 30)
    assert 0.1 < (lists.scores == 0).float().mean() < 0.9, "some lists must run into the zeros"
    scores[~seen.any(1)] = matrix.sum(0)
    order = matrix.sum(0).argsort(descending=True, stable=True)
    assert_sorted_alike(
        order.argsort()[lists.items], lists.scores, scores[:, order], seen[:, order]
    )
