"""Fixtures that several folders of tests share."""

import numpy as np
import pyarrow as pa
import pytest
from projects import EVERYTHING, run_once


@pytest.fixture(scope="session")
def tastes():
    """Two crowds with their own items. User u99 and item i99 never occur in training."""
    rng = np.random.default_rng(0)
    rows = [("u99", "i00", "test"), ("u00", "i99", "test")]
    for user in range(60):
        items = rng.permutation(20)[:14] + 20 * (user % 2)
        parts = ["valid", "valid", "test", "test"] + ["train"] * 10
        rows += [(f"u{user:02}", f"i{i:02}", part) for i, part in zip(items, parts, strict=True)]
    return pa.table(list(zip(*rows, strict=True)), names=["user_id", "item_id", "part"])


@pytest.fixture(scope="session")
def crowds(tastes):
    from recaudit.training.tensor_split import Split  # most tests need no torch

    return Split.from_table(tastes)


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """A finished study with a search, remedies, a release and a representation. Read only."""
    return run_once("everything", tmp_path_factory, **EVERYTHING)
