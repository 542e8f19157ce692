"""The one top-K routine.

A score's bits and its column's precedence make one whole number, a key. So no two keys of a row
tie, and the best are simply the largest.
"""

from functools import cached_property

import numba
import numpy as np
import torch
from numpy import int32, int64, ndarray, uint64
from torch import Tensor

from recaudit.errors import TrainingError
from recaudit.ops.jit import compiled, kernel
from recaudit.ops.sparse import Sparse

_CHUNK = 16
_NOT_NUMBERS = "some scores are not numbers (NaN)"
_LOW = 2**31 - 1
_EMPTY = -0x7F800001 * 2**32 + _LOW  # the largest key of -inf


class Best:
    """Each row's k best scores and their columns. Equal scores follow `order`, or the columns'.

    A row never takes a score of -inf, nor a column that `barred` stores for it. If it runs out, it
    is filled with -inf and column -1. Different rows may be ranked by different threads.
    """

    def __init__(self, barred: Sparse, k: int, order: Tensor | None = None) -> None:
        self.barred, device = barred, barred.starts.device
        self.columns = torch.arange(barred.n_columns, dtype=torch.int, device=device)
        self.order = self.columns if order is None else order.int()
        self.precedence = torch.empty_like(self.columns)
        self.precedence[self.order] = _LOW - self.columns
        self.keys = torch.full((barred.n_rows, k), _EMPTY, device=device)

    def floors(self, rows: Tensor) -> Tensor:
        """The score that a further column must reach. For the CPU only."""
        return _scores(self.keys[:, 0].index_select(0, rows))

    @cached_property
    def ranked(self) -> tuple[Tensor, Tensor]:
        """Columns and scores, best first. Nothing is taken after this."""
        if self.keys.is_cpu:
            self.keys.neg_().numpy().sort()  # ten times as fast as torch's
            self.keys.neg_()
        columns = self.order.index_select(0, (_LOW - (self.keys & _LOW)).flatten()).long()
        return columns.view_as(self.keys).masked_fill_(self.keys == _EMPTY, -1), _scores(self.keys)

    def take_whole(self, rows: Tensor, scores: Tensor) -> None:
        """Rank these rows from the scores of all columns, which may be overwritten."""
        if compiled(scores):
            return self.take_part(rows, self.columns, scores)
        if scores.isnan().any():
            raise TrainingError(_NOT_NUMBERS)
        scores, barred = scores.float(), self.barred.select(rows)
        scores[barred.entry_rows(), barred.columns] = -torch.inf
        bits = (scores + 0.0).view(torch.int)  # adding 0 turns -0 into 0
        keys = _in_order(bits).long().mul_(2**32).add_(self.precedence)
        count = min(self.keys.shape[1], len(self.columns))
        self.keys[rows, :count] = keys.topk(count).values.clamp_(min=_EMPTY)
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

    def take_zeros(self, rows: Tensor) -> None:
        """Fill rows that hold only positive scores, as if all else scored 0. For the CPU only."""
        rows = rows[self.floors(rows) < 0]
        enough = (self.barred.starts.diff()[rows] + self.keys.shape[1]).clamp(max=len(self.order))
        starts = torch.cat([enough.new_zeros(1), enough.cumsum(0)])
        self._offer(
            rows, starts, torch.zeros(int(starts[-1])), torch.zeros_like(starts), self.order
        )

    def _offer(self, rows: Tensor, starts: Tensor, scores: Tensor, *columns: Tensor) -> None:
        state = self.barred.starts, self.barred.columns, self.order, self.precedence, self.keys
        if not _offer(rows, starts, scores.float().contiguous(), *columns, *state):
            raise TrainingError(_NOT_NUMBERS)


def _in_order(bits: Tensor) -> Tensor:
    """A float's bits as a number that sorts as the float does, and back."""
    return bits ^ ((bits >> 31) & _LOW)


def _scores(keys: Tensor) -> Tensor:
    return _in_order((keys >> 32).int()).view(torch.float)


@numba.njit
def _keep_largest(keys: ndarray, k: int, floor: int) -> int:
    """Move the k largest of `keys`, which all exceed `floor`, to the front, and return the
    least."""
    high = floor
    for n in range(len(keys)):
        high = max(high, keys[n])
    count = len(keys)
    for _ in range(64):  # bisection of the keys' bits, as counting is vectorised
        if count <= k:
            break
        middle, above = (floor >> 1) + (high >> 1) + (floor & high & 1), 0
        for n in range(len(keys)):
            above += keys[n] > middle
        floor, high, count = (middle, high, above) if above >= k else (floor, middle, count)
    kept, least = uint64(0), int64(2**63 - 1)
    for n in range(len(keys)):
        key = keys[kept] = keys[n]
        kept += uint64(key > floor)
    for n in range(k):
        least = min(least, keys[n])
    return int(least)


@kernel
def _offer(
    rows: ndarray, starts: ndarray, scores: ndarray, column_starts: ndarray, all_columns: ndarray,
    barred_starts: ndarray, barred: ndarray, order: ndarray, precedence: ndarray, best: ndarray,
) -> bool:  # fmt: skip
    k, all_bits, scratch = best.shape[1], scores.view(int32), np.empty(1, int32)
    room = 3 * k + 32
    pile = np.empty(room + _CHUNK, int64)
    shut = np.full(len(order), -1, int32)  # by column: the last row that could not take it
    for place, row in enumerate(rows):
        values, bits = scores[starts[place] : starts[place + 1]], all_bits[starts[place] :]
        columns, kept = all_columns[column_starts[place] :].view(np.uint32), best[row]
        floor, count, begun = kept[0], uint64(0), False
        scratch[0] = (floor >> 32) ^ ((floor >> 63) & _LOW)
        least = scratch.view(np.float32)[0]
        for start in range(0, len(values), _CHUNK):
            # Most chunks hold nothing better, and this test is vectorised. NaN counts as better.
            if start + _CHUNK <= len(values):
                better = int32(0)
                for n in range(_CHUNK):
                    better |= int32(not values[uint64(start + n)] < least)
                if not better:
                    continue
            if not begun:
                begun = True
                for column in barred[barred_starts[row] : barred_starts[row + 1]]:
                    shut[column] = place
                for key in kept:
                    if key != _EMPTY:
                        pile[count], shut[order[_LOW - (key & _LOW)]] = key, place
                        count += uint64(1)
            for n in range(start, min(start + _CHUNK, len(values))):
                value, raw, column = values[uint64(n)], bits[uint64(n)], columns[uint64(n)]
                if np.isnan(value):
                    return False
                raw = 0 if raw == -(2**31) else raw  # -0
                key = pile[count] = (int64(raw ^ ((raw >> 31) & _LOW)) << 32) + precedence[column]
                count += uint64((key > floor) & (shut[column] != place))
            if count > room:
                floor, count = _keep_largest(pile[:count], k, floor - 1), uint64(k)
                scratch[0] = (floor >> 32) ^ ((floor >> 63) & _LOW)
                least = scratch.view(np.float32)[0]
        if count >= k:
            floor = _keep_largest(pile[:count], k, floor - 1)
        at = k  # a row is kept in no order, but that its least key comes first
        for key in pile[: min(int64(count), k)]:
            at -= key != floor
            kept[at if key != floor else 0] = key
    return True
