"""The one top-K routine."""

import numpy as np
import torch
from numpy import ndarray, uint64
from torch import Tensor

from recaudit.errors import TrainingError
from recaudit.ops.jit import compiled, kernel
from recaudit.ops.sparse import Sparse

_CHUNK = 32
_NOT_NUMBERS = "some scores are not numbers (NaN)"


class Best:
    """Each row's k best scores and their columns. Of equal scores, the lower column comes first.

    A row never takes a score of -inf, nor a column that `barred` stores for it. If it runs out, it
    is filled with -inf and column -1.
    """

    def __init__(self, barred: Sparse, k: int) -> None:
        self.barred = barred
        self.scores = torch.full((barred.n_rows, k), -torch.inf, device=barred.starts.device)
        self.columns = torch.full_like(self.scores, -1, dtype=torch.long)

    def take_whole(self, rows: Tensor, scores: Tensor) -> None:
        """Rank these rows from the scores of all columns, which may be overwritten."""
        columns = torch.arange(scores.shape[1], dtype=torch.int, device=scores.device)
        if compiled(scores):
            return self.take_part(rows, columns, scores)
        if scores.isnan().any():
            raise TrainingError(_NOT_NUMBERS)
        scores, barred = scores.float(), self.barred.select(rows)
        scores[barred.entry_rows(), barred.columns] = -torch.inf
        # `topk` has no rule for ties, so each score's bits and its column make one whole number.
        bits = (scores + 0.0).view(torch.int).long()  # adding 0 turns -0 into 0
        keys = bits.where(bits >= 0, bits ^ (2**31 - 1)).mul_(2**32).sub_(columns)
        count = min(self.scores.shape[1], len(columns))
        order = keys.topk(count).indices
        self.scores[rows, :count] = found = scores.gather(1, order)
        self.columns[rows, :count] = order.masked_fill(found == -torch.inf, -1)
        return None

    def take_entries(self, rows: Tensor, scores: Sparse) -> None:
        """Rank these rows from the stored entries alone."""
        if compiled(rows):
            return self._offer(rows, scores.starts, scores.values, scores.starts, scores.columns)
        table = scores.values.new_full((len(rows), scores.n_columns), -torch.inf)
        table[scores.entry_rows(), scores.columns] = scores.values
        return self.take_whole(rows, table)

    def take_part(self, rows: Tensor, columns: Tensor, scores: Tensor) -> None:
        """Add more columns, in any order, to what these rows have taken. For the CPU only."""
        starts = torch.arange(len(rows) + 1) * len(columns)
        self._offer(rows, starts, scores.flatten(), torch.zeros_like(starts), columns)

    def _offer(self, rows: Tensor, starts: Tensor, scores: Tensor, *columns: Tensor) -> None:
        state = self.barred.starts, self.barred.columns, self.scores, self.columns
        if not _offer(rows, starts, scores.float().contiguous(), *columns, *state):
            raise TrainingError(_NOT_NUMBERS)


@kernel
def _offer(
    rows: ndarray, starts: ndarray, scores: ndarray, column_starts: ndarray, all_columns: ndarray,
    barred_starts: ndarray, barred: ndarray, best: ndarray, best_columns: ndarray,
) -> bool:  # fmt: skip
    last = best.shape[1] - 1
    for place, row in enumerate(rows):
        values, columns = (
            scores[starts[place] : starts[place + 1]],
            all_columns[column_starts[place] :],
        )
        kept, kept_columns = best[row], best_columns[row]
        taken = barred[barred_starts[row] : barred_starts[row + 1]]
        floor, floor_column = kept[last], np.int32(kept_columns[last])
        for start in range(0, len(values), _CHUNK):
            # Most chunks hold nothing better, and this test is vectorised. NaN counts as better.
            if start + _CHUNK <= len(values):
                better = np.int32(0)
                for n in range(_CHUNK):
                    value, column = values[uint64(start + n)], columns[uint64(start + n)]
                    tied = (value == floor) & (column < floor_column)
                    better |= np.int32((not value <= floor) | tied)
                if not better:
                    continue
            for n in range(start, min(start + _CHUNK, len(values))):
                value, column = values[uint64(n)], columns[uint64(n)]
                if value < floor or (value == floor and column > floor_column):
                    continue
                if np.isnan(value):
                    return False
                at = np.searchsorted(taken, column)
                if at < len(taken) and taken[at] == column:
                    continue
                at = last
                while at > 0 and (
                    kept[at - 1] < value
                    or (kept[at - 1] == value and kept_columns[at - 1] > column)
                ):
                    kept[at], kept_columns[at] = kept[at - 1], kept_columns[at - 1]
                    at -= 1
                kept[at], kept_columns[at] = value, column
                floor, floor_column = kept[last], np.int32(kept_columns[last])
    return True
