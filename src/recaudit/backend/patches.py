"""Everything that RecBole needs in order to run on current libraries."""

from typing import Any

import scipy.sparse
from recbole.config import Config


def apply() -> None:
    # RecBole aliases names that NumPy 2 removed, and uses none of them where we call it.
    Config.compatibility_settings = lambda _: None
    scipy.sparse.dok_matrix._update = _update


def _update(matrix: Any, entries: Any) -> None:
    """SciPy 1.13 removed this, and RecBole fills its adjacency matrices with it."""
    matrix._dict.update(entries)
