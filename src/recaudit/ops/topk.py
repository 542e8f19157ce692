"""The one top-K routine."""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from recaudit.errors import TrainingError
from recaudit.ops.jit import compiled, kernel

_CHUNK = 32


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each row's k best scores and their columns. Of equal scores, the lower column comes first.

    A score of -inf is never chosen: a row that runs out is filled with -inf and column -1.
    """
    best = scores.new_full((len(scores), k), -torch.inf)
    columns = torch.full(best.shape, -1, device=scores.device)
    if compiled(scores):
        sound = _select(scores.contiguous(), best, columns)
    else:
        sound = not scores.isnan().any()
        ordered, order = (part[:, :k] for part in scores.sort(dim=1, descending=True, stable=True))
        best[:, : order.shape[1]] = ordered
        columns[:, : order.shape[1]] = order.masked_fill(ordered == -torch.inf, -1)
    if not sound:
        raise TrainingError("some scores are not numbers (NaN)")
    return best, columns


@kernel
def _select(scores: ndarray, best: ndarray, columns: ndarray) -> bool:
    last = best.shape[1] - 1
    for row in range(len(scores)):
        values, kept, kept_columns = scores[row], best[row], columns[row]
        floor = kept[last]
        for start in range(0, len(values), _CHUNK):
            # Most chunks hold nothing better, and this count is vectorised. NaN counts.
            if start + _CHUNK <= len(values):
                better = np.int32(0)
                for n in range(_CHUNK):
                    better |= np.int32(not values[np.uint64(start + n)] <= floor)
                if not better:
                    continue
            for column in range(start, min(start + _CHUNK, len(values))):
                value = values[np.uint64(column)]
                if value <= floor:
                    continue
                if np.isnan(value):
                    return False
                place = last
                while place > 0 and kept[place - 1] < value:
                    kept[place], kept_columns[place] = kept[place - 1], kept_columns[place - 1]
                    place -= 1
                kept[place], kept_columns[place] = value, column
                floor = kept[last]
    return True
