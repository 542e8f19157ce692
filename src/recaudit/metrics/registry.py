"""The per-user metrics, in the order of the tables. A new one is a file and a line here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from recaudit.errors import InputError

if TYPE_CHECKING:
    from recaudit.metrics.base import Metric

BUILT_IN = {
    "ndcg": "recaudit.metrics.accuracy:NDCG",
    "recall": "recaudit.metrics.accuracy:RECALL",
    "precision": "recaudit.metrics.accuracy:PRECISION",
    "mrr": "recaudit.metrics.accuracy:MRR",
    "hit": "recaudit.metrics.accuracy:HIT",
    "item_ndcg": "recaudit.metrics.item_ndcg:ITEM_NDCG",
    "graded_ndcg": "recaudit.metrics.graded_ndcg:GRADED_NDCG",
    "miscalibration": "recaudit.metrics.miscalibration:MISCALIBRATION",
    "popularity_lift": "recaudit.metrics.popularity_lift:POPULARITY_LIFT",
    "diversity": "recaudit.metrics.diversity:DIVERSITY",
}
DEFAULT_K = 10
# The first is primary. The second reports a harm that held-out counts hide from the first.
ALWAYS = PRIMARY, COUNT_FREE = "ndcg", "item_ndcg"
DEEP = "deep_ndcg"  # added where the lists go well beyond k


def name_of(entry: str) -> str:
    """A user's `package.module:function` goes by the function's name."""
    return entry.rpartition(":")[2]


def completed(entries: list[str] | None) -> list[str]:
    """All built-in metrics by default, and never without `ALWAYS`."""
    return list(dict.fromkeys([PRIMARY, *(BUILT_IN if entries is None else entries), *ALWAYS]))


def check_own_names(names: list[str]) -> None:
    """A user's metric is a column beside the built-in ones, their checks and the counts."""
    taken = {*BUILT_IN, "user_id", "k", "held_out", "hits", "listed", "unknown_items", "depth"}
    taken |= {"has_list", "full_list", "return_rate"}
    for at, name in enumerate(names):
        if name in taken or COUNT_FREE in name or DEEP in name or name in names[:at]:
            raise InputError(f"metrics: the name {name!r} is taken; rename your function")


def load(entry: str) -> "Metric":
    from recaudit.metrics.own import own_metric

    return resolve_name(BUILT_IN[entry]) if entry in BUILT_IN else own_metric(entry)
