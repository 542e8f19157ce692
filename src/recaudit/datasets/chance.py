"""Random numbers that stay the same in every release of NumPy and Polars."""

import numpy as np
import polars as pl

SPLIT, SAMPLE = 0, 1


def lots(count: int, seed: int, purpose: int) -> pl.Series:
    """Numbers to sort by. NumPy fixes a bit generator's raw stream, but not its shuffles."""
    return pl.Series("lot", np.random.PCG64([seed, purpose]).random_raw(count))
