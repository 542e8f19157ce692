"""The analyses, each under the name of its table. A new one is a file and a line here.

They run in this order, so one may read the tables of those before it. Nothing heavy is imported,
since the plan reads this to know which tables a study has.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from recaudit.evidence.setup import Setup

if TYPE_CHECKING:
    from recaudit.analyses.base import Analysis


class Registered(NamedTuple):
    place: str
    needs: tuple[str, ...] = ()  # of `Setup.offers`
    weight: float = 0  # in the error rate that all weighted analyses share; others have their own
    every_k: bool = False  # or else it runs at the first k alone


ANALYSES = {
    "metrics": Registered("recaudit.analyses.metrics:ANALYSIS"),
    "profiles": Registered("recaudit.analyses.profiles:ANALYSIS"),
    "overall": Registered("recaudit.analyses.overall:ANALYSIS", every_k=True),
    "findings": Registered("recaudit.analyses.gaps:ANALYSIS", weight=0.85, every_k=True),
    "groups": Registered("recaudit.analyses.groups:ANALYSIS", every_k=True),
    "segments": Registered("recaudit.analyses.segments:ANALYSIS", ("segments",), weight=0.15),
    "causes": Registered("recaudit.analyses.causes:ANALYSIS", ("lists or context",)),
    "trend": Registered("recaudit.analyses.trend:ANALYSIS", ("trend",)),
    "changes": Registered("recaudit.analyses.changes:ANALYSIS", ("release",)),
    "remedies": Registered("recaudit.analyses.remedies:ANALYSIS", ("remedies",)),
    "comparisons": Registered(
        "recaudit.analyses.comparisons:ANALYSIS", ("several systems",), 0, True
    ),
    "families": Registered("recaudit.analyses.families:ANALYSIS", ("families",), every_k=True),
    "disparity": Registered("recaudit.analyses.disparity:ANALYSIS", every_k=True),
    "popularity": Registered(
        "recaudit.analyses.popularity:ANALYSIS", ("lists or items",), every_k=True
    ),
    "providers": Registered("recaudit.analyses.providers:ANALYSIS", ("items",), every_k=True),
    "notions": Registered("recaudit.analyses.notions:ANALYSIS", ("lists", "research"), 0, True),
    "health": Registered("recaudit.analyses.training:HEALTH", ("training",)),
    "trials": Registered("recaudit.analyses.training:TRIALS", ("trials",)),
    "representation": Registered("recaudit.analyses.representation:ANALYSIS", ("representation",)),
}


def tables_of(setup: Setup) -> list[str]:
    return [name for name, entry in ANALYSES.items() if setup.offers.issuperset(entry.needs)]


def share_of_alpha(name: str, setup: Setup) -> float:
    weights = {table: ANALYSES[table].weight for table in tables_of(setup)}
    return weights[name] / sum(weights.values()) if weights[name] else 1.0


def load(name: str) -> "Analysis":
    found: Analysis = resolve_name(ANALYSES[name].place)
    return found
