"""A set of users, as the columns and values that define it."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["everyone", "named", "unknown", "pooled", "segment"]


@dataclass(frozen=True)
class Group:
    """`kind` alone says what sort of group this is, so no column or value has a special meaning.

    An `unknown` or `pooled` group has columns and no values.
    """

    kind: Kind
    columns: tuple[str, ...] = ()
    values: tuple[str, ...] = ()

    @property
    def conditions(self) -> frozenset[tuple[str, str]]:
        return frozenset(zip(self.columns, self.values, strict=False))


EVERYONE = Group("everyone")
