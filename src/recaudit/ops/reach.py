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

_WORTHWHILE = 0.6  # above this share of the nodes, taking all of them is faster


class Hop(NamedTuple):
    """One layer's graph, from the nodes of its input table to those of its output table."""

    graph: Sparse
    own: Tensor | None = None  # each output node's row in the input; unset if both hold all nodes
    wanted: Tensor | None = None  # each wanted node's row in the output; unset if all are wanted


def picked(table: Tensor, ids: Tensor | None) -> Tensor:
    return table if ids is None else rows(table, ids)


def narrowed(ids: Tensor, n_nodes: int) -> tuple[Tensor | None, Tensor]:
    """The nodes of a table that covers `ids`, or None for all nodes, and each id's row in it."""
    if compiled(ids):  # elsewhere, counting them would make the device wait
        nodes, places = distinct(ids, n_nodes)
        if len(nodes) < _WORTHWHILE * n_nodes:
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
            inputs, places = narrowed(torch.cat([nodes, part.columns]), graph.n_columns)
            if inputs is not None:
                own, columns = places.split([len(nodes), len(part.columns)])
                part = replace(part, columns=columns.int(), n_columns=len(inputs))
        found.append(Hop(part, own, wanted))
        nodes, wanted = inputs, own[wanted]
    return found[::-1]
