"""The shared routines against dense torch. Parity with RecBole covers the rest of their use."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from recaudit.models.interactions import Interactions
from recaudit.ops import jit
from recaudit.ops.contrast import weighted_logsumexp
from recaudit.ops.dropout import dropout
from recaudit.ops.graph import normalised_adjacency, without_edges
from recaudit.ops.topk import top_k

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)


@pytest.fixture(params=[{"cpu"}, set()], ids=["kernels", "plain-torch"], scope="module")
def _route(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "COMPILED_DEVICES", request.param)
        yield


pytestmark = pytest.mark.usefixtures("_route")


def interactions(dense):
    return Interactions.from_pairs(*dense.nonzero(as_tuple=True), *dense.shape)


@quick
@given(
    st.lists(st.sampled_from([-torch.inf, -1.0, 0.0, 0.5, 3.0]), min_size=1, max_size=150),
    st.integers(1, 40),
)
def test_top_k_equals_a_stable_sort(values, k):
    order = sorted((n for n, v in enumerate(values) if v > -torch.inf), key=lambda n: -values[n])[
        :k
    ]
    best, columns = top_k(torch.tensor([values]), k)
    assert columns[0].tolist() == order + [-1] * (k - len(order))
    assert best[0, : len(order)].tolist() == [values[n] for n in order]


def test_dropout_keeps_the_right_share_independently_and_reuses_its_mask():
    torch.manual_seed(0)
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
    torch.manual_seed(0)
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
    torch.manual_seed(0)
    dense = torch.tensor([[1, 0, 1, 1, 0, 0], [0] * 6, [1, 1, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1]])
    users = torch.arange(4).repeat(6000)
    counts = (
        (users * 6 + interactions(dense).sample_absent(users)).bincount(minlength=24).view(4, 6)
    )
    assert not counts[dense == 1].any()
    expected = (1 - dense) / (1 - dense).sum(1, keepdim=True)
    torch.testing.assert_close(counts / 6000, expected, atol=0.02, rtol=0)
