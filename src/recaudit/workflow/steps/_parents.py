"""The runs that a re-ranker starts from, and what their validation lists choose for it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from recaudit.core.record import Record
from recaudit.datasets.holdout import Holdout
from recaudit.datasets.top_lists import TopLists
from recaudit.errors import InputError
from recaudit.groups import groupings
from recaudit.lists.reranked import Choice, ValidationShard, choose
from recaudit.lists.rerankers import Material
from recaudit.lists.settings import Reranking
from recaudit.metrics.scoring import lengths_for
from recaudit.workflow.steps._files import read_arrays, read_if_given, scan, write_arrays
from recaudit.workflow.steps._runs import joined_record, read_top_lists, read_unknown
from recaudit.workflow.steps._splits import holdout_readers, in_runs_of


@dataclass(frozen=True)
class ParentRuns:
    """Files come by parent and then by shard."""

    settings: Reranking
    k: list[int] | None
    seed: int
    repeats: bool
    censuses: Sequence[Path]
    item_table: list[Path]
    all_records: Sequence[Path]
    all_unknown: Sequence[Path]

    @cached_property
    def records(self) -> list[Record]:
        return list(map(joined_record, in_runs_of(len(self.censuses), self.all_records)))

    @property
    def longest(self) -> int | None:
        return (self.records[0].lists or {}).get("longest")

    def material(self, holdout: Holdout) -> Material:
        ks = lengths_for(self.k, self.longest, self.settings.parents[0])
        return Material(holdout, read_if_given(self.item_table), ks)

    def lists(self, paths: Sequence[Path], holdout: Holdout, part: str) -> list[TopLists]:
        """One shard's, for the `test` or `valid` rows."""
        unknown = read_unknown(self.all_unknown, part)
        deepest = "deepest" if part == "test" else "deepest_validation"
        return [
            read_top_lists(path, holdout, None, unknown, (record.lists or {}).get(deepest))
            for path, record in zip(paths, self.records, strict=True)
        ]

    def choose(
        self, coded: Sequence[Path], all_validation: Sequence[Path], groups: list[Path]
    ) -> Choice:
        def trials() -> Iterator[ValidationShard]:
            end = 0
            for at, read in enumerate(holdout_readers(coded, self.censuses, self.repeats)):
                holdout = read().for_validation(self.seed)
                lists = self.lists(all_validation[at :: len(coded)], holdout, "valid")
                if not all(one.items.shape[1] for one in lists):
                    raise InputError(
                        "choosing needs validation lists, and a run that it starts from has none"
                    )
                users = slice(end, end := end + len(holdout.users))
                yield ValidationShard(self.material(holdout), lists, users)

        grouping = None
        if groups:
            (grouping,) = groupings.from_frame(scan(groups[0]).drop("user_id").collect())
        return choose(self.settings, trials, self.seed, grouping)


def write_choice(path: Path, choice: Choice) -> None:
    write_arrays(path, {"facts": [json.dumps(choice[:-1])], "parents": choice.parents})


def read_choice(path: Path, users: slice) -> Choice:
    arrays = read_arrays(path)
    strength, tried, chosen = json.loads(arrays["facts"][0])
    parents = arrays["parents"][users].to_numpy() if "parents" in arrays else None
    return Choice(strength, tried, chosen, parents)
