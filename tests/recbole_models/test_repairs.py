"""Each case on which stock RecBole crashes, hangs or ranks wrongly."""

import math

import pytest
import torch

from recaudit.models.interactions import Interactions
from recaudit.training.adam import Adam
from recaudit.training.loop import run_epoch
from recaudit.training.regime import Regime


def epoch_loss(model, train):
    return run_epoch(Regime(model, train), Adam(model.parameters(), 0.001))


def test_pop_counts_users(built, scores, split):
    counts = [split.train.items.tolist().count(item) for item in range(split.train.n_items)]
    assert scores(built("Pop"))[0].tolist() == counts


def test_random_gives_each_user_their_own_list_whatever_the_block(built, scores):
    model = built("Random")
    everyone = scores(model)
    assert len(everyone.argsort().unique(dim=0)) == model.n_users
    assert torch.equal(model.scorer().block(torch.tensor([7, 3])), everyone[[7, 3]])


def test_nncf_fills_short_histories_with_similar_items(built, split):
    neighbours = built("NNCF", neigh_info_method="knn").network.u_neigh[-1] - 1
    history = split.train.items[split.train.users == split.train.n_users - 1]
    assert neighbours[:9].tolist() == history.tolist()
    matrix = torch.zeros(split.train.n_users, split.train.n_items)
    matrix[split.train.users, split.train.items] = 1
    # The nearest neighbour of one of the user's items is of the same taste, so it shares users.
    assert (matrix[:, history].T @ matrix[:, neighbours[9]]).max() > 4


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("DGCF", {"batch_size": 2048}),  # a sample larger than the number of users
        ("DGCF", {"batch_size": 8, "n_iterations": 1}),  # an empty sample
        ("SGL", {"ssl_tau": 0.005}),
        ("NCL", {"warm_up_step": 0}),  # more clusters than users
    ],
)
def test_the_loss_is_finite(name, settings, built, split):
    assert math.isfinite(epoch_loss(built(name, **settings), split.train))


def test_line_ends_when_every_user_has_an_item(built):
    users = torch.arange(6)
    train = Interactions.from_pairs(users.repeat(2), torch.cat([users * 0, users + 1]), 6, 7)
    assert math.isfinite(epoch_loss(built("LINE", train, batch_size=2), train))


@pytest.mark.parametrize(
    ("name", "bias"),
    [
        ("NeuMF", "predict_layer.bias"),
        ("NNCF", "out_layer.bias"),
        ("CDAE", "out_layer.bias"),
        ("NAIS", "bias"),
        ("DMF", "user_fc_layers.mlp_layers.4.bias"),
    ],
)
def test_confident_scores_are_not_tied(name, bias, built, scores):
    model = built(name)
    for parameter in model.parameters():
        parameter.data.mul_(20 if name == "DMF" else 2)
    model.network.get_parameter(bias).data.fill_(1000 if name == "DMF" else 20)
    row = scores(model)[-1]
    assert (row.sigmoid() == 1).sum() > 25
    assert len(row.unique()) > 25


@pytest.mark.parametrize("name", ["FISM", "NAIS"])
def test_a_user_with_no_history_is_scored(name, built, scores):
    assert scores(built(name, alpha=0.5)).isfinite().all()


def test_ngcf_drops_messages_in_training_only(built):
    network = built("NGCF").network
    assert torch.equal(network.eval().forward()[0], network.forward()[0])
    assert network.message_dropout == 0  # what release 1.2.0 reads in each pass
    assert not torch.equal(network.train().forward()[0], network.forward()[0])
