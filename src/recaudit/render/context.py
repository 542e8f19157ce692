"""What the report knows of a dataset beside its tables."""

from dataclasses import dataclass, field

from recaudit.core.record import Record
from recaudit.core.roles import Role
from recaudit.datasets.settings import Filters, Splitting
from recaudit.statistics.settings import AuditSettings


@dataclass(frozen=True)
class Context:
    audit: AuditSettings
    roles: dict[str, Role] = field(default_factory=dict)  # none for outcomes measured elsewhere
    listed: list[str] = field(default_factory=list)  # the config's `models`
    filters: Filters = field(default_factory=Filters)
    split: Splitting | None = None  # None where the source gives it
    repeats: bool = False
    chose_k: bool = True  # or else k follows the length of supplied lists
    records: dict[str, list[Record]] = field(default_factory=dict)  # by model, one for each seed
