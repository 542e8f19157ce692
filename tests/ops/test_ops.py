"""The shared routines against dense torch. Parity with RecBole covers the rest of their use."""

import pytest
import torch

from recaudit.models.interactions import Interactions
from recaudit.ops.contrast import weighted_logsumexp
from recaudit.ops.dropout import dropout
from recaudit.ops.graph import normalised_adjacency, without_edges

pytestmark = pytest.mark.usefixtures("route")


def interactions(dense):
    return Interactions.from_pairs(*dense.nonzero(as_tuple=True), *dense.shape)


def test_dropout_keeps_the_right_share_independently_and_reuses_its_mask():
    x = torch.ones(1000, 400, requires_grad=True)
    first, second = dropout(x, 0.25), dropout(x, 0.25)
    first.sum().backward()
    assert torch.equal(x.grad, first)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert (first * other).mean().item() == pytest.approx(1, abs=0.008)


def test_a_subgraph_is_normalised_by_its_own_degrees():
    history = interactions(torch.tensor([[1, 1, 1], [0, 1, 0]])).history
    graph = normalised_adjacency(without_edges(history, torch.tensor([True, True, False, True])))
    expected = torch.zeros(5, 5)
    expected[0, 2], expected[0, 3], expected[1, 3] = 2**-0.5, 0.5, 2**-0.5
    torch.testing.assert_close(graph @ torch.eye(5, 64), (expected + expected.T) @ torch.eye(5, 64))


def test_the_contrastive_normaliser_spans_blocks_and_does_not_overflow():
    anchors, nodes = (torch.randn(n, 8).mul(8).requires_grad_() for n in (600, 50))
    weights = torch.rand(600)
    ours, expected = (
        weighted_logsumexp(anchors, weights, nodes),
        (anchors @ nodes.T).logsumexp(1) @ weights,
    )
    torch.testing.assert_close(ours, expected)
    gradients = (torch.autograd.grad(3 * value, (anchors, nodes)) for value in (ours, expected))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-2)


def test_negatives_are_uniform_over_the_items_that_a_user_lacks():
    dense = torch.tensor([[1, 0, 1, 1, 0, 0], [0] * 6, [1, 1, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1]])
    users = torch.arange(4).repeat(6000)
    counts = (
        (users * 6 + interactions(dense).sample_absent(users)).bincount(minlength=24).view(4, 6)
    )
    assert not counts[dense == 1].any()
    expected = (1 - dense) / (1 - dense).sum(1, keepdim=True)
    torch.testing.assert_close(counts / 6000, expected, atol=0.02, rtol=0)
