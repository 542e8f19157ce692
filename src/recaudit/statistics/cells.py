"""Users who share all their groups, so that a sum over many groupings takes one pass."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Ints

_MOST_CELLS = 2048  # of one batch of groupings


class Cells(NamedTuple):
    codes: Ints  # batches x users
    members: sparse.csr_array  # groups x cells

    @property
    def size(self) -> int:
        return int(self.members.shape[1])

    @classmethod
    def of(cls, groupings: Sequence[Grouping]) -> Self:
        most = min(_MOST_CELLS, len(groupings[0].codes) // 16)  # more would save nothing
        batches: list[list[Grouping]] = []
        for grouping in groupings:
            if batches and np.prod([len(one.groups) for one in (*batches[-1], grouping)]) <= most:
                batches[-1].append(grouping)
            else:
                batches.append([grouping])
        codes, members, start = np.zeros((len(batches), len(groupings[0].codes)), np.int32), [], 0
        for row, batch in zip(codes, batches, strict=True):
            for grouping in batch:
                row *= len(grouping.groups)
                row += grouping.codes
            row += start
            shape = [len(one.groups) for one in batch]
            levels = np.indices(shape).reshape(len(shape), -1)
            pairs = zip(shape, levels, strict=True)
            members.append(
                sparse.vstack([sparse.eye_array(n, format="csc")[:, at] for n, at in pairs])
            )
            start += levels.shape[1]
        return cls(codes, sparse.block_diag(members, format="csr"))
