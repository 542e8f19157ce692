"""All that is known of a dataset's users apart from their results."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from recaudit.groups.group import Group
from recaudit.groups.groupings import Grouping
from recaudit.groups.traits import Trait


@dataclass(frozen=True, eq=False)
class People:
    groupings: Sequence[Grouping]
    traits: Sequence[Trait] = ()  # what the search for segments looks through
    clusters: NDArray[np.int32] | None = None  # users with one number are not independent
    arms: Grouping | None = None  # which system each user was shown

    def __len__(self) -> int:
        return len(self.groupings[0].codes)

    def only(self, rows: NDArray[np.integer]) -> Self:
        """These users, given in rising order."""
        return type(self)(
            [grouping.only(rows) for grouping in self.groupings],
            self.traits if len(rows) == len(self) else [one.only(rows) for one in self.traits],
            None if self.clusters is None else self.clusters[rows],
            self.arms and self.arms.only(rows),
        )

    def write(self, path: Path) -> None:
        """As each user's codes. What the codes stand for is in the file's metadata."""
        every = [*self.groupings, *(trait.grouping for trait in self.traits)]
        every += [self.arms] if self.arms else []
        arrays = {f"codes {at}": one.codes for at, one in enumerate(every)}
        arrays |= {f"numbers {at}": one.numbers for at, one in enumerate(every)}  # type: ignore[misc]
        arrays |= {"clusters": self.clusters}  # type: ignore[dict-item]
        described = {
            "groupings": [
                (one.name, one.groups, one.positions, list(map(asdict, one.definitions)))
                for one in every
            ],
            "has_arms": bool(self.arms),
            "edges": [trait.edges for trait in self.traits],
        }
        pl.DataFrame({name: one for name, one in arrays.items() if one is not None}).write_parquet(
            path, compression_level=1, metadata={"people": json.dumps(described, default=str)}
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays: dict[str, Any] = {
            column.name: column.to_numpy() for column in pl.read_parquet(path, glob=False)
        }
        with path.open("rb") as file:
            described = json.loads(pl.read_parquet_metadata(file)["people"])
        every = [
            Grouping(
                name,
                groups,
                arrays[f"codes {at}"],
                arrays.get(f"numbers {at}"),
                positions,
                defined=[
                    Group(one["kind"], tuple(one["columns"]), tuple(one["values"]))
                    for one in defined
                ],
            )
            for at, (name, groups, positions, defined) in enumerate(described["groupings"])
        ]
        arms = every.pop() if described["has_arms"] else None
        count = len(every) - len(described["edges"])
        traits = [
            Trait(one, tuple(date.fromisoformat(e) if isinstance(e, str) else e for e in edges))
            for one, edges in zip(every[count:], described["edges"], strict=True)
        ]
        return cls(every[:count], traits, arrays.get("clusters"), arms)
