"""The part of a graph that a batch's final vectors depend on.

On a sparse graph it is small, and leaving out the rest changes neither the loss nor a gradient.
"""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from recaudit.ops.jit import compiled
from recaudit.ops.lookup import distinct, rows
from recaudit.ops.sparse import Sparse

# Times, as multiples of one edge of the whole graph. An edge of a part must be picked out first.
_NODE_COST, _PICKED_EDGE_COST = 12, 3
_WORTHWHILE = 0.9  # of the whole graph's time


class Hop(NamedTuple):
    """One layer's graph, from the nodes of its input table to those of its output table."""

    graph: Sparse
    own: Tensor | None = None  # each output node's row in the input; unset if both hold all nodes
    wanted: Tensor | None = None  # each wanted node's row in the output; unset if all are wanted


def picked(table: Tensor, ids: Tensor | None) -> Tensor:
    return table if ids is None else rows(table, ids)


def narrowed(ids: Tensor, graph: Sparse) -> tuple[Tensor | None, Tensor]:
    """The nodes of a table that covers `ids`, or None for all nodes, and each id's row in it."""
    # Counting would make a GPU wait, and so many ids would leave few nodes out.
    if compiled(ids) and len(ids) < 2 * graph.n_rows:
        nodes, places = distinct(ids, graph.n_rows)
        edges = int(graph.starts.diff().index_select(0, nodes).sum())
        part = _NODE_COST * len(nodes) + _PICKED_EDGE_COST * edges
        if part < _WORTHWHILE * (_NODE_COST * graph.n_rows + len(graph.columns)):
            return nodes, places
    return None, ids


def hops(graphs: list[Sparse], nodes: Tensor | None) -> list[Hop]:
    """Each layer's share of its graph, if `nodes` are wanted. The first reads all nodes."""
    found: list[Hop] = []
    wanted = None if nodes is None else torch.arange(len(nodes), device=nodes.device)
    for graph in reversed(graphs):
        if nodes is None or wanted is None:
            found.append(Hop(graph, None, wanted))
            continue
        part, inputs, own = graph.select(nodes), None, nodes
        if len(found) + 1 < len(graphs):
            inputs, places = narrowed(torch.cat([nodes, part.columns]), graph)
            if inputs is not None:
                own, columns = places.split([len(nodes), len(part.columns)])
                part = replace(part, columns=columns.int(), n_columns=len(inputs))
        found.append(Hop(part, own, wanted))
        nodes, wanted = inputs, own[wanted]
    return found[::-1]
