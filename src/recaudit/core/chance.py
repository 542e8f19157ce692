"""Random numbers that stay the same in every release of NumPy and Polars."""

import numpy as np
from numpy.typing import NDArray

SPLIT, SAMPLE, HELD_BACK = 0, 1, 2


def lots(count: int, seed: int, purpose: int) -> NDArray[np.uint64]:
    """Numbers to sort by. NumPy fixes a bit generator's raw stream, but not its shuffles."""
    return np.random.PCG64([seed, purpose]).random_raw(count)


def drawn(wanted: int, count: int, seed: int, purpose: int) -> NDArray[np.bool_]:
    """A mask of `wanted` among `count` rows."""
    numbers = lots(count, seed, purpose)
    return numbers <= np.partition(numbers, wanted - 1)[wanted - 1]


def held_back(training_rows: int, seed: int) -> NDArray[np.bool_]:
    """The tenth of the training rows, in order of user and item, that stands in for `valid`."""
    if training_rows < 2:
        return np.zeros(training_rows, bool)
    return drawn(max(1, training_rows // 10), training_rows, seed, HELD_BACK)
