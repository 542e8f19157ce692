"""Estimates of the arrays in RecBole's models that grow faster than the data."""

from typing import Any

from recaudit.models.interactions import Interactions
from recaudit.models.recbole.offered import USER_WISE
from recaudit.models.registry import recbole_ease_bytes

_HISTORY_CELL = 20  # bytes: an int64 id, and its value as float64 and as float32
_LISTED_SCORE = 90  # bytes: two Python objects in SciPy's list of lists, and the CSR before it


def bytes_needed(name: str, train: Interactions, settings: Any) -> int:
    users, items = train.n_users, train.n_items
    # Every user's history is padded to the length of the longest.
    histories = _HISTORY_CELL * users * int(train.profile_sizes.max())
    match name:
        case "EASE":
            return recbole_ease_bytes(users, items)
        case "ADMMSLIM":
            return 48 * items**2
        case "ItemKNN":
            return _LISTED_SCORE * _neighbour_scores(train, settings)
        case "AsymKNN":
            return _LISTED_SCORE * _neighbour_scores(train, settings) + 12 * users * items
        case "NNCF":
            return users * items
        case "DMF":
            return histories + _HISTORY_CELL * items * int(train.items.bincount().max())
    return histories if name in (*USER_WISE, "FISM", "NAIS") else 0


def _neighbour_scores(train: Interactions, settings: Any) -> int:
    """RecBole stores every score that is not zero. A row reaches about `k` of them."""
    return int((train.profile_sizes * settings.k).clamp(max=train.n_items).sum())
