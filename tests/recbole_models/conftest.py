from dataclasses import fields

import numpy as np
import pyarrow as pa
import pytest
import torch
from pydantic import TypeAdapter

from recaudit.models import registry
from recaudit.training.tensor_split import Split


@pytest.fixture(scope="session")
def rows():
    """Two tastes, a user and an item with no training rows, and a user who has nearly all."""
    rng = np.random.default_rng(0)
    found = [("cold", "i0", "test"), ("cold", "i1", "valid"), ("NA", "new", "test")]
    found += [("NA", f"i{item}", "train") for item in range(31)]
    for user in range(28):
        items = rng.permutation(16)[:12] + user % 2 * 16
        parts = ["test", "valid", "valid", *["train"] * 9]
        found += [(f"u{user}", f"i{item}", part) for item, part in zip(items, parts, strict=True)]
    return pa.table(list(zip(*found, strict=True)), names=["user_id", "item_id", "part"])


@pytest.fixture(scope="session")
def split(rows):
    return Split.from_table(rows)


@pytest.fixture
def configured():
    """A RecBole model's class and settings. `loosely` holds settings that it may not have."""

    def make(name, loosely=(), **values):
        kind = registry.load(f"recbole:{name}")
        keys = {field.name for field in fields(kind.Settings)}
        values |= {key: value for key, value in dict(loosely).items() if key in keys}
        return kind, TypeAdapter(kind.Settings).validate_python(values)

    return make


@pytest.fixture
def built(configured, split):
    def build(name, train=split.train, **values):
        kind, settings = configured(name, **values)
        torch.manual_seed(0)
        return kind(train, settings)

    return build


@pytest.fixture
def scores():
    @torch.no_grad()
    def of(model):
        return model.eval().scorer().block(torch.arange(model.n_users))

    return of
