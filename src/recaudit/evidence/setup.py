"""What a dataset's audit is asked to do. All of it is known before any data is read."""

from dataclasses import dataclass, field
from typing import Literal

from recaudit.core.roles import Role
from recaudit.datasets.periods import Calendar, Length
from recaudit.datasets.settings import Filters, Live, LiveByUser, OutcomeFile, Splitting
from recaudit.errors import InputError
from recaudit.statistics.settings import AuditSettings, Release

Basis = Literal["offline", "shaped", "observed", "randomised"]
POOL = "all"  # as a subject, unless a system has that name


@dataclass(frozen=True, kw_only=True)
class Setup:
    dataset: str
    audit: AuditSettings
    roles: dict[str, Role] = field(default_factory=dict)  # of the systems whose lists are audited
    subject: str | None = None
    release: Release | None = None
    live: Live | None = None
    outcomes: OutcomeFile | None = None
    period: Length | None = None
    time_zone: str = "UTC"  # of the held-out rows
    has_items: bool = False
    supplied_tables: tuple[str, ...] = ()  # made by jobs of their own, as a search's trials are
    listed: list[str] = field(default_factory=list)  # the config's `models`
    filters: Filters = field(default_factory=Filters)
    split: Splitting | None = None  # None where the source gives it
    repeats: bool = False
    chose_k: bool = True  # or else k follows the length of supplied lists

    def __post_init__(self) -> None:
        for name in self.release.sides if self.release else ():
            if self.roles and name not in self.roles:
                raise InputError(f"release: there are no lists of {name!r}")
        if self.roles and self.subject not in (None, POOL, *self.roles):
            raise InputError(
                f"subject: {self.subject!r} is not audited; choose from {', '.join(self.roles)}, "
                f"or {POOL} to pool them"
            )
        if self.roles:
            self._check_live()
        if self.period and self.outcomes and not self.outcomes.time:
            raise InputError(
                f"period: name the column of the `time` of {self.dataset!r}'s outcomes"
            )
        if self.release and self.outcomes and not self.outcomes.arm:
            raise InputError(
                f"release: the outcomes of {self.dataset!r} hold nothing to compare. Name the "
                "column of each user's `arm`."
            )

    def _check_live(self) -> None:
        if self.release and self.live is None:
            raise InputError(
                f"Whose lists were on screen while the held-out rows of {self.dataset!r} were "
                f"logged: set `live` to {', '.join(self.release.sides)}, other, "
                "none, or {column: NAME} if that differs by user."
            )
        if isinstance(self.live, str) and self.live not in (*self.roles, "other", "none"):
            raise InputError(
                f"live: {self.live!r} is not audited; choose from {', '.join(self.roles)}, other "
                "or none"
            )

    @property
    def arm_column(self) -> str | None:
        if self.outcomes:
            return self.outcomes.arm
        return self.live.column if isinstance(self.live, LiveByUser) else None

    @property
    def calendar(self) -> Calendar:
        assert self.period
        return Calendar(self.period, self.outcomes.time_zone if self.outcomes else self.time_zone)

    @property
    def has_fixed_split(self) -> bool:
        return self.split is None or self.split.method == "cutoff"

    @property
    def may_be_shaped(self) -> bool:
        """Might lists have led users to the held-out rows? Supplied ones may have been live."""
        if self.live is None:
            return any(not (role.trained or role.remedy) for role in self.roles.values())
        return self.live != "none" or "none" in self.roles

    @property
    def subjects(self) -> list[str]:
        """The systems that the findings are about. Several are pooled, user by user."""
        originals = [name for name, role in self.roles.items() if not role.remedy]
        supplied = [name for name in originals if not self.roles[name].trained]
        if self.subject in self.roles or (
            self.arm_column and self.outcomes and self.subject not in (None, POOL)
        ):
            return [str(self.subject)]
        if self.release and not self.subject:
            return [self.release.candidates[0]]
        if supplied and not self.subject:
            return supplied[:1]
        return [name for name in originals if self.roles[name].personalised] or originals

    @property
    def offers(self) -> set[str]:
        """What an analysis may need."""
        roles = self.roles.values()
        families = {role.family for role in roles if not role.remedy}
        has_items = self.has_items and not (self.period and self.outcomes)  # no items are stored
        offered = {
            "lists": roles,
            "lists or context": roles or (self.outcomes and self.outcomes.context),
            "lists or items": roles or has_items,
            "several systems": len(roles) > 1,
            "training": any(role.trained for role in roles),
            "families": "GNN" in families and families & {"CF", "MF"},
            "remedies": any(role.remedy for role in roles),
            "items": has_items,
            "trend": self.period and not (self.outcomes and (self.release or self.subjects)),
            "release": self.release,
            "research": self.audit.research,
            "segments": self.audit.segments,
        }
        return {*self.supplied_tables, *(name for name, there in offered.items() if there)}
