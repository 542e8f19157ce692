"""Defaults that follow the data's size and density. docs/models.md says how they were chosen."""

from collections.abc import Callable

from recaudit.models.interactions import Interactions


def typical_profile(train: Interactions) -> int:
    """The median number of training rows, of the users who have any."""
    sizes = train.profile_sizes
    return int(sizes[sizes > 0].median())


def by_profile(usual: float, short: float) -> Callable[[Interactions], float]:
    """One value for most data, and another where the typical user has under five rows."""
    return lambda train: short if typical_profile(train) < 5 else usual


def ridge_penalty(train: Interactions) -> float:
    """Eight times an item's mean number of rows, to the nearest hundred."""
    return min(max(round(8 * len(train) / train.n_items, -2), 100.0), 1000.0)


def temperature(train: Interactions, factor: float = 1.0) -> float:
    """Lower on a larger catalogue, which takes finer distinctions. Higher where profiles are
    short, since a model would learn those by heart."""
    for_catalogue = min(max(1.3 * train.n_items**-0.25, 0.08), 0.25)
    return round(factor * for_catalogue * (1 + 2.5 / typical_profile(train)), 3)


def dot_negatives(train: Interactions) -> int:
    """For a model that scores by dot product, where a negative is cheap."""
    return 4 * network_negatives(train)


def network_negatives(train: Interactions) -> int:
    """For a model that scores each pair by a network: about four for each training row."""
    return min(max(64 * round(len(train) / train.n_users / 16), 64), 512)
