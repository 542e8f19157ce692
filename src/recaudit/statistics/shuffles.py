"""What each group's totals would be if its labels were dealt at random."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Floats, Ints
from recaudit.statistics.cohorts import indicator, total

_BLOCK_CELLS = 200_000  # results per block of draws: small enough to stay in cache
_BLOCK_USERS = 4_000_000


def shuffled_totals(
    values: Floats, groupings: Sequence[Grouping], draws: int, seed: int
) -> Iterator[list[Floats]]:
    """Yield blocks of draws: for each grouping, totals with the axes group, draw, and `values`'.

    One permutation of the users serves all groupings and columns of a draw, which keeps the
    dependence between them. Labels move only among users with a known value.
    """
    users = len(values)
    by_known: dict[bytes, list[int]] = {}
    for index, grouping in enumerate(groupings):
        by_known.setdefault(grouping.known.tobytes(), []).append(index)
    pools = [(indices, _Pool([groupings[i] for i in indices])) for indices in by_known.values()]
    cells = values[0].size * sum(len(grouping.groups) for grouping in groupings)
    block = max(1, min(_BLOCK_CELLS // cells, _BLOCK_USERS // users))
    random = np.random.default_rng(seed)
    for start in range(0, draws, block):
        order = np.tile(np.arange(users), (min(block, draws - start), 1))
        random.permuted(order, axis=1, out=order)
        totals: dict[int, Floats] = {}
        for indices, pool in pools:
            totals.update(zip(indices, pool.totals(values, order), strict=True))
        yield [totals[index] for index in range(len(groupings))]


class _Pool:
    """Groupings with the same known users. Each user is summed once, into a cell of their cross."""

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.known = groupings[0].known
        codes = np.column_stack([grouping.codes[self.known] for grouping in groupings])
        cells, cell_of, self.sizes = np.unique(
            codes, axis=0, return_inverse=True, return_counts=True
        )
        self.seats = np.flatnonzero(self.known)[np.argsort(cell_of, kind="stable")]
        self.groups = [indicator(cells[:, i], len(g.groups)) for i, g in enumerate(groupings)]

    def totals(self, values: Floats, order: Ints) -> list[Floats]:
        donors = restrict(order, self.seats, self.known).ravel()
        ends = np.append(0, np.tile(self.sizes, len(order)).cumsum())
        shape = (len(ends) - 1, len(values))
        cells = sparse.csr_array((np.ones(len(donors)), donors, ends), shape=shape)
        sums = total(cells.tocsc(), values)  # by column, `values` is read once and in order
        by_cell = sums.reshape(len(order), len(self.sizes), *values.shape[1:]).swapaxes(0, 1)
        by_cell = np.ascontiguousarray(by_cell)
        return [total(members, by_cell) for members in self.groups]


def restrict(order: Ints, seats: Ints, known: Bools) -> Ints:
    """Where each permutation in `order` sends `seats`, following it on past unknown users.

    Skipping elements of a uniform permutation's cycles leaves a uniform permutation of the rest.
    """
    donors = order[:, seats]
    draw, seat = np.nonzero(~known[donors])
    while len(draw):
        moved = order[draw, donors[draw, seat]]
        donors[draw, seat] = moved
        draw, seat = draw[~known[moved]], seat[~known[moved]]
    return donors
