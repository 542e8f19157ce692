"""Everything that RecBole needs in order to run on current libraries."""

import sys
import warnings
from importlib.util import find_spec
from typing import Any
from unittest.mock import Mock

import numpy
import scipy.sparse
from recbole.config import Config


def apply() -> None:
    """Call this before importing any of RecBole's models."""
    # RecBole aliases names that NumPy 2 removed. Its metrics need only one of them.
    Config.compatibility_settings = lambda _: setattr(numpy, "float", float)
    scipy.sparse.dok_matrix._update = _update
    # Release 1.2.0 imports this with its models but does not install it. Only `n_cate` calls it.
    if "kmeans_pytorch" not in sys.modules and not find_spec("kmeans_pytorch"):
        sys.modules["kmeans_pytorch"] = Mock(["kmeans"], kmeans=None)
    # Deprecated ways to build tensors, about which a user can do nothing.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"recbole\.")


def _update(matrix: Any, entries: Any) -> None:
    """SciPy 1.13 removed this, and RecBole fills its adjacency matrices with it."""
    matrix._dict.update(entries)
