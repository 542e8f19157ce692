"""Leaving out the nodes that a batch cannot reach changes neither its loss nor a gradient."""

import pytest
import torch

from recaudit.models import registry
from recaudit.models.interactions import Batch, Interactions
from recaudit.models.slates import slates
from recaudit.ops import reach


@pytest.mark.parametrize("share", [0.15, 0.5, 9], ids=["last-layer", "some", "all-layers"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LightGCN", {"n_layers": 4}),
        ("LightGCN", {"n_layers": 0}),
        ("NGCF", {"message_dropout": 0.0, "node_dropout": 0.3, "hidden_size_list": (64,) * 4}),
        ("SGL", {"type": "RW", "n_layers": 4, "ssl_sample": None}),
        ("SGL", {"n_layers": 3, "ssl_sample": 8}),
    ],
)
@pytest.mark.parametrize("softmax", [False, True])
def test_the_loss_and_gradients_equal_the_whole_graphs(monkeypatch, name, settings, share, softmax):
    torch.manual_seed(0)
    train = Interactions.from_pairs(
        torch.randint(400, (1200,)), torch.randint(600, (1200,)), 400, 600
    )
    kind = registry.load(name)
    model = kind(train, kind.Settings(reg_weight=0.1, **settings))
    model.start_epoch()
    rows = torch.randint(len(train), (16,))
    batch = Batch(train.users[rows], train.items[rows], train.sample_absent(train.users[rows]))
    if softmax:
        batch = next(slates(train, train.users, train.items, 16, 8, model.log_prior))

    results = []
    for worthwhile in (0, share):
        monkeypatch.setattr(reach, "_WORTHWHILE", worthwhile)
        assert (model.focus(batch)[0] is None) == (worthwhile == 0)
        torch.manual_seed(1)
        loss = model.loss(batch)
        gradients = torch.autograd.grad(loss.total(), list(model.parameters()))
        results.append((loss.total(), loss.user_vectors(slice(5)), *gradients))
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)
