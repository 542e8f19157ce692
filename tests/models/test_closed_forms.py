"""The closed forms that RecBole lacks, against dense NumPy written from their papers."""

import numpy as np
import pytest
import torch

from recaudit.models import ease, registry
from recaudit.models.interactions import Interactions
from recaudit.ops import inverse
from recaudit.training.mitigations.base import Groups
from recaudit.training.mitigations.resample import Resample, user_weights

_rng = np.random.default_rng(0)
R = (_rng.random((120, 90)) < _rng.beta(2, 6, 90) + 0.05).astype(float)
TRAIN = Interactions.from_pairs(*torch.tensor(R).nonzero(as_tuple=True), *R.shape)


def built(name, rows=TRAIN, **settings):
    torch.manual_seed(0)
    kind = registry.load(name)
    return kind(rows, kind.Settings(**settings))


def scores(model):
    return model.scorer().block(torch.arange(len(R))).numpy()


def test_rp3beta():
    to_items, to_users = R / R.sum(1, keepdims=True), R.T / R.sum(0)[:, None]
    walks = to_users**0.7 @ to_items**0.7 / R.sum(0) ** 0.3
    np.fill_diagonal(walks, 0)
    walks[walks < np.sort(walks)[:, [-20]]] = 0
    assert scores(built("RP3beta", k=20, alpha=0.7, beta=0.3)) == pytest.approx(R @ walks, rel=1e-4)


def test_gfcf():
    rows = _rng.random((120, 300)) < 0.1 + 0.3 * (np.arange(120)[:, None] % 4 == np.arange(300) % 4)
    roots = np.sqrt(rows.sum(0))
    normalised = rows / np.sqrt(rows.sum(1))[:, None] / roots
    vectors = np.linalg.svd(normalised)[2][:4].T
    ideal = vectors @ vectors.T * roots / roots[:, None]
    train = Interactions.from_pairs(*torch.tensor(rows).nonzero(as_tuple=True), *rows.shape)
    found = scores(built("GF-CF", train, rank=4, alpha=0.4))
    assert found == pytest.approx(rows @ (normalised.T @ normalised + 0.4 * ideal), abs=1e-4)


def test_ials_solves_the_normal_equations_of_its_paper():
    model = built("iALS", embedding_size=4, reg_weight=2.0, confidence=5.0, iterations=300)
    users, items = model.users.double().numpy(), model.items.double().numpy()

    def solved(rows, others):
        return [
            np.linalg.solve(others.T * (1 + 4 * row) @ others + 2 * np.eye(4), 5 * row @ others)
            for row in rows
        ]

    assert users == pytest.approx(np.array(solved(R, items)), abs=0.01)
    assert items == pytest.approx(np.array(solved(R.T, users)), abs=0.01)


@pytest.mark.parametrize("strength", [0, 1], ids=["plain", "weighted"])
@pytest.mark.parametrize("matrix", [R, R.T], ids=["over-items", "over-users"])
def test_ease_across_several_tiles(monkeypatch, matrix, strength):
    monkeypatch.setattr(inverse, "_TILE", 32)
    monkeypatch.setattr(ease, "_CELLS_AT_ONCE", 5000)
    train = Interactions.from_pairs(*torch.tensor(matrix).nonzero(as_tuple=True), *matrix.shape)
    users = torch.arange(train.n_users)
    groups = Groups((users % 4 == 0).long(), 2)
    weights = user_weights(train, groups, strength).numpy()
    p = np.linalg.inv(matrix.T * weights @ matrix + 3 * np.eye(train.n_items))
    expected = matrix @ (np.eye(train.n_items) - p / p.diagonal())

    model = built("EASE", Resample.closed_form_data(train, groups, strength), reg_weight=3.0)
    assert model.scorer().block(users).numpy() == pytest.approx(expected, abs=1e-4)
    model.for_users(train.where(train.users > 0))
    assert model.scorer().block(users[1:]).numpy() == pytest.approx(expected[1:], abs=1e-4)


@pytest.mark.parametrize("name", [name for name, one in registry.BUILT_IN.items() if one.folds_in])
def test_a_user_who_was_not_fitted_is_scored_like_their_twin(name):
    model = built(
        name, TRAIN.where(TRAIN.users > 0), **{"reg_weight": 3.0} if name == "iALS" else {}
    )
    twin = TRAIN.where(TRAIN.users == 1)
    model.for_users(
        TRAIN.where(TRAIN.users > 0) | Interactions(twin.users * 0, twin.items, *R.shape)
    )
    found = scores(model)
    assert found[0].any()
    assert found[0] == pytest.approx(found[1], abs=1e-5)
