"""New lists from a run's lists. They read ranks and training rows, and treat all users alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from recaudit.datasets.holdout import Holdout, owners_of
from recaudit.datasets.item_facts import Labelling
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.lists.calibration import matched

_TIERS = 5  # of popularity, each with an equal share of the training rows
_CELLS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Material:
    holdout: Holdout  # its test rows are never read
    items: pl.DataFrame | None
    ks: Sequence[int]


def calibrate(lists: TopLists, material: Material, strength: float) -> TopLists:
    if not (categories := Labelling.of(material.items, "category", lists.names)):
        raise InputError(
            "`calibrate` needs categories: give the dataset an `items` table with them"
        )
    return _matched(lists, material, categories.shares, strength)


def popularity(lists: TopLists, material: Material, strength: float) -> TopLists:
    """Calibration with tiers of popularity for categories (Abdollahpouri et al., UMAP 2021)."""
    shares = np.zeros(len(lists.names))
    shares[: len(material.holdout.items)] = material.holdout.popularity
    levels, level, items = np.unique(shares, return_inverse=True, return_counts=True)
    below = (levels * items).cumsum() - levels * items
    tiers = (_TIERS * below / max(shares.sum(), 1e-12)).astype(np.int32)[level]
    table = sparse.csr_array(
        (np.ones(len(tiers)), tiers, np.arange(len(tiers) + 1, dtype=np.int32))
    )
    return _matched(lists, material, table, strength)


def _matched(
    lists: TopLists, material: Material, shares: sparse.csr_array, strength: float
) -> TopLists:
    if not material.holdout.has_history:
        raise InputError("it matches each list to the user's training rows, and there are none")
    if (depth := lists.items.shape[1]) <= min(material.ks):
        raise InputError(
            f"its parent's lists hold {depth} items, which leaves none to bring into the top "
            f"{min(material.ks)}. Supply longer lists, such as the top 100."
        )
    return matched(lists, material.holdout.train, shares, material.ks, strength)


def fill(lists: TopLists, material: Material, strength: float) -> TopLists:
    """Add the most popular items that the user has not seen, to that share of the empty places."""
    holdout, items = material.holdout, lists.items.copy()
    if not holdout.has_history:
        raise InputError("`fill` needs training rows, to tell which items are popular")
    depth, popular = items.shape[1], np.argsort(-holdout.popularity, kind="stable")
    ranks = np.full(len(lists.names), len(popular))  # past the last, for items the dataset lacks
    ranks[popular] = np.arange(len(popular))
    short = np.flatnonzero(lists.lengths < depth)
    # A busy user needs more candidates, so only users who need about as many go together.
    needs = np.ceil(np.log2(depth + np.diff(holdout.seen.indptr)[short])).astype(int)
    for need in np.unique(needs):
        alike, width = short[needs == need], min(2**need, len(popular))
        for users in np.array_split(
            alike, min(len(alike), 1 + len(alike) * width // _CELLS_AT_ONCE)
        ):
            fresh = np.ones((len(users), width + 1), bool)
            for taken in holdout.seen[users], TopLists(items[users], lists.names).matrix(depth):
                fresh[owners_of(taken), np.minimum(ranks[taken.indices], width)] = False
            fresh, lengths = fresh[:, :width], lists.lengths[users, None]
            places = lengths + fresh.cumsum(axis=1) - 1
            ends = lengths + np.rint(strength * (depth - lengths))
            row, column = np.nonzero(fresh & (places < ends))
            items[users[row], places[row, column]] = popular[column]
    return replace(lists, items=items)


def combined(runs: Sequence[TopLists], choice: np.ndarray) -> TopLists:
    """Each user's list from the run that `choice` gives them. The runs have the same `names`."""
    items = np.full((len(choice), max(run.items.shape[1] for run in runs)), -1, np.int32)
    for at, run in enumerate(runs):
        items[choice == at, : run.items.shape[1]] = run.items[choice == at]
    return TopLists(items, runs[0].names)


RERANKERS: dict[str, Callable[[TopLists, Material, float], TopLists]] = {
    "calibrate": calibrate,
    "popularity": popularity,
    "fill": fill,
}
