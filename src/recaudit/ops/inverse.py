"""The inverse of a positive definite matrix, in its own memory."""

from functools import partial

import torch
from torch import Tensor

from recaudit.ops.dense import product
from recaudit.ops.threads import each

_TILE = 512


def invert_(matrix: Tensor) -> Tensor:
    """By the sweep operator on tiles (Goodnight 1979), which touches the lower triangle alone.

    It takes as many multiplications as LAPACK's route, all in dense products.
    """
    tiles = [slice(start, start + _TILE) for start in range(0, len(matrix), _TILE)]
    for pivot in tiles:
        factor = torch.linalg.cholesky(matrix[pivot, pivot].double())
        identity = torch.eye(len(factor), dtype=factor.dtype, device=factor.device)
        root = torch.linalg.solve_triangular(factor, identity, upper=False)
        square, root = root.T @ root, root.to(matrix.dtype).contiguous()
        column = torch.cat([matrix[pivot, : pivot.start].T, matrix[pivot.start :, pivot]])
        halves = each(partial(product, weight=root), column.split(_TILE))
        each(partial(_eliminate, matrix, tiles, halves), reversed(range(len(tiles))))
        column = torch.cat(each(partial(product, weight=root.T.contiguous()), halves))
        column[pivot] = -square
        matrix[pivot, : pivot.start] = column[: pivot.start].T
        matrix[pivot.start :, pivot] = column[pivot.start :]
    for rows in tiles:
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T
    return matrix.neg_()


def _eliminate(matrix: Tensor, tiles: list[slice], halves: list[Tensor], row: int) -> None:
    for column in range(row + 1):
        matrix[tiles[row], tiles[column]].sub_(product(halves[row], halves[column]))
