"""The user-item graph, and propagation over it."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from recaudit.ops.reach import hops, picked
from recaudit.ops.sparse import Sparse, multiply


def normalised_adjacency(history: Sparse) -> Sparse:
    """Â = D^-½ A D^-½ for the bipartite graph of a users x items matrix. Users come first."""
    audience = history.transposed()
    starts = torch.cat([history.starts, audience.starts[1:] + len(history.columns)])
    columns = torch.cat([history.columns + history.n_rows, audience.columns])
    degrees = starts.diff()
    scale = degrees.clamp(min=1).to(history.values.dtype).rsqrt()
    values = scale.repeat_interleave(degrees, output_size=len(columns))
    values *= scale.index_select(0, columns)
    return Sparse(starts, columns, values, len(degrees), symmetric=True)


def layer_mean(graphs: list[Sparse], embeddings: Tensor, nodes: Tensor | None = None) -> Tensor:
    """(E + Â₁E + Â₂Â₁E + ...) / (layers + 1) at `nodes`, for one symmetric graph per layer."""
    if nodes is None and graphs and all(graph is graphs[0] for graph in graphs):
        return _LayerMean.apply(graphs, embeddings)
    layer, total = embeddings, picked(embeddings, nodes)
    for hop in hops(graphs, nodes):
        layer = hop.graph @ layer
        total = total + picked(layer, hop.wanted)
    return total / (len(graphs) + 1)


def without_edges(history: Sparse, keep: Tensor) -> Sparse:
    """The matrix of only those entries where `keep` is true."""
    kept_before = torch.cat([history.starts.new_zeros(1), keep.cumsum(0)])
    entries = keep.nonzero().squeeze(1)
    return replace(
        history,
        starts=kept_before[history.starts],
        columns=history.columns.index_select(0, entries),
        values=history.values.index_select(0, entries),
    )


def _horner(graphs: list[Sparse], x: Tensor) -> Tensor:
    """(x + Â(x + Â(x + ...))) / (layers + 1)"""
    total = x
    for graph in graphs:
        total = multiply(graph, total).add_(x)
    return total.mul_(1 / (len(graphs) + 1))


class _LayerMean(torch.autograd.Function):
    """With one graph for all layers the map is symmetric, so it is its own backward pass."""

    @staticmethod
    def forward(ctx: Any, graphs: list[Sparse], embeddings: Tensor) -> Tensor:
        ctx.graphs = graphs
        return _horner(graphs, embeddings)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        return None, _horner(ctx.graphs, grad)
