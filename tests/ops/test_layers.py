"""The fused layers against the same maths in plain torch, with dropout and at awkward sizes."""

import pytest
import torch
from torch.nn.functional import leaky_relu, normalize

from recaudit.ops import vectors
from recaudit.ops.dense import outer_sum
from recaudit.ops.dropout import dropout
from recaudit.ops.mlp import MLP, Picked
from recaudit.ops.pair_network import PairNetwork
from recaudit.ops.rowwise import normalise


@pytest.fixture(params=[16, 64])
def lanes(request, monkeypatch):
    """Processors with and without AVX-512 use tiles of different widths."""
    monkeypatch.setattr(vectors, "LANES", request.param)


def assert_same_with_gradients(ours, plain, inputs):
    """Both functions draw the same masks, since they start from one seed."""
    results = []
    for function in (ours, plain):
        torch.manual_seed(1)
        out = function()
        results.append((out, *torch.autograd.grad(out, inputs, torch.randn(out.shape))))
    assert all(part.any() for part in results[1])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def test_an_mlp_with_dropout():
    mlp, ids = MLP([37, 64, 16], 0.3), torch.randint(9, (150,))
    table, dense = torch.randn(9, 32, requires_grad=True), torch.randn(150, 5, requires_grad=True)

    def plain():
        x = torch.cat([dense, table[ids]], 1)
        for layer in mlp.layers:
            x = layer(dropout(x, 0.3)).relu()
        return x

    inputs = [table, dense, *mlp.parameters()]
    assert_same_with_gradients(lambda: mlp(dense, Picked(table, ids)), plain, inputs)


def test_normalising_after_an_activation_and_dropout():
    x = torch.randn(50, 64, requires_grad=True)
    assert_same_with_gradients(
        lambda: normalise(x, 0.2, 0.4), lambda: normalize(dropout(leaky_relu(x, 0.2), 0.4)), [x]
    )


@pytest.mark.usefixtures("lanes")
@pytest.mark.parametrize("widths", [(12, 128), (128, 12), (7, 64), (8, 20)])
def test_outer_sums(widths):
    left, right = (torch.randn(150, width) for width in widths)
    torch.testing.assert_close(outer_sum(left, right), left.T @ right, rtol=1e-4, atol=1e-4)


@pytest.mark.usefixtures("lanes")
@pytest.mark.parametrize("factors", [0, 3, 50])
@pytest.mark.parametrize("sizes", [[9], [13, 30, 6]])
@torch.no_grad()
def test_a_pair_network_whose_units_are_often_off(sizes, factors):
    mlp, last, bias = MLP([1, *sizes]), torch.randn(sizes[-1]), torch.randn(1)
    users, items = torch.randn(7, sizes[0]) * 2, torch.randn(150, 1) * torch.randn(sizes[0])
    p, q, weight = (torch.randn(n, factors) / 3 for n in (7, 150, sizes[0]))
    hidden = (users[:, None] + items + (p[:, None] * q) @ weight.T).relu()
    for layer in mlp.layers[1:]:
        hidden = layer(hidden).relu()
    expected = hidden @ last + bias
    expected += p @ q.T

    layers = [(layer.weight, layer.bias) for layer in mlp.layers[1:]]
    factored = ((p, q, weight), (p, q)) if factors else ()
    network = PairNetwork(users, items, layers, (last, bias), *factored)
    torch.testing.assert_close(network.block(torch.tensor([5, 0, 6])), expected[[5, 0, 6]])
    pairs = torch.cartesian_prod(torch.arange(7), torch.arange(150))
    torch.testing.assert_close(network.pairs(*pairs.T), expected.flatten())
    rows, columns = torch.randint(7, (3, 4)), torch.randint(150, (3, 20))
    grid = expected[rows[:, :, None], columns[:, None]]
    torch.testing.assert_close(network.grid(rows, columns), grid)
