"""A finding: typed, exact, and free of English."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from recaudit.evidence.setup import Basis
from recaudit.findings.quantities import Amount, Chance, Count
from recaudit.groups.group import Group

Action = Literal[
    "use remedy",
    "use system",
    "fill lists",
    "make lists",
    "tune",
    "best per group",
    "learn about new users",
    "gather data",
    "nothing helps",
    "test representation",
    "rerank",
    "run an experiment",
    "inspect context",
    "inspect lists",
    "randomise",
]


@dataclass(frozen=True)
class Cause:
    name: str
    share: Amount  # of the gap


@dataclass(frozen=True)
class Step:
    action: Action
    systems: tuple[str, ...] = ()
    config: Mapping[str, Any] = field(default_factory=dict)  # the keys that try it


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A group's `mean` under `subject`, set against a `reference`.

    The reference is the other users' mean or, if `against` names a system, the group's own mean
    under that. A figure is None where it is not known, or rests on too few users to be shared.
    """

    analysis: str
    subject: tuple[str, ...]  # several systems are pooled; there is none for plain outcomes
    against: str | None = None
    group: Group
    metric: str
    verdict: str
    basis: Basis
    users: Count
    mean: Amount | None = None
    reference: Amount | None = None
    estimate: Amount | None = None  # the mean less the reference
    relative: Amount | None = None  # the estimate as a share of the reference
    p: Chance | None = None  # corrected for every test made
    causes: tuple[Cause, ...] = ()
    step: Step | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # an analysis's further facts
