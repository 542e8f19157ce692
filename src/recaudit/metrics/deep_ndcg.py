"""Item NDCG over the whole depth of the lists, which finds a gap with far fewer users."""

from recaudit.metrics.base import Metric, Scores, Served
from recaudit.metrics.item_ndcg import item_ndcg, item_ndcg_bound

DEEPEST = 100


def depth_for(longest: int, ks: list[int]) -> int:
    """0 where the lists go too little beyond k for a second test to be worth its price."""
    return min(longest, DEEPEST) if min(longest, DEEPEST) >= 2 * ks[0] else 0


def _deep(served: Served, _: int) -> Scores:
    return item_ndcg(served, served.depth)


def _bound(served: Served, _: int) -> Scores:
    """Taking out the items that a user had leaves a busy user the shorter list."""
    return item_ndcg_bound(served, served.depth, cut_short=True)


DEEP_NDCG = Metric(
    "Item NDCG",
    "Item NDCG over the lists' whole depth, where more of a user's choices can be seen.",
    _deep,
    checks={"deep_ndcg": _deep, "deep_ndcg_bound": _bound},
)
