"""The config keys that concern data, and the slice of them that each step receives."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from recaudit.config.problems import suggestion
from recaudit.core.settings import field_names, setting
from recaudit.datasets.built_in import ARCHIVES, BUILT_IN
from recaudit.datasets.settings import (
    Filters,
    InteractionsFile,
    ItemFile,
    Live,
    OutcomeFile,
    Splitting,
    UserFile,
)
from recaudit.groups.settings import Edges, GroupSettings, Range, Values, for_column
from recaudit.reading.settings import TableFile

# Snakemake deletes a job's outputs, so no rule may declare one under RAW.
RAW = Path("data/raw")
EXTRACTED = Path("data/extracted")
_BY_COLUMN = ("bins", "ranges", "values")


@dataclass(frozen=True, kw_only=True)
class Source(Filters):
    """Own files, or changes to the built-in dataset of the same name."""

    base: str | None = setting(None, "Built-in dataset to start from.")
    folder: Path | None = setting(
        None, "Where a built-in dataset's files are put. Default `data/raw/NAME`."
    )
    interactions: InteractionsFile | None = setting(None, "The table of user-item rows.")
    users: UserFile | None = setting(None, "The table of user attributes.")
    items: ItemFile | None = setting(None, "The table of items' categories and providers.")
    outcomes: OutcomeFile | None = setting(
        None, "A table of results or impressions to audit, in place of interactions and lists."
    )
    live: Live | None = setting(
        None,
        "Whose lists were on screen while the test rows were logged: a model, `other`, `none`, or "
        "`{column: NAME}` if that differs by user.",
    )
    split: Splitting | None = setting(None, "Default: random, unless `part` fixes it.")
    repeats: bool = setting(
        False, "Under a fixed split, let an item that the user had be listed, and be a hit."
    )
    bins: dict[str, Edges] = setting({}, "Overrides the study's `bins` here.")
    ranges: dict[str, Range] = setting({}, "Overrides the study's `ranges` here.")
    values: dict[str, Values] = setting({}, "Overrides the study's `values` here.")


@dataclass(frozen=True, kw_only=True)
class DataSettings(GroupSettings):
    datasets: list[str] = setting(
        ["ml-100k"], "Built-in names, or keys of `sources`.", min_length=1
    )
    sources: dict[str, Source] = setting(
        {}, "Own datasets, and filters or splits for built-in ones."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.datasets:
            _check_name(name, [*BUILT_IN, *self.sources], "datasets")
            if name in self.sources:
                self._check_source(name, self.sources[name])

    def _check_source(self, name: str, own: Source) -> None:
        place = f"sources.{name}"
        if own.outcomes:
            if own != Source(
                **{key: getattr(own, key) for key in ("outcomes", "users", "items", *_BY_COLUMN)}
            ):
                raise ValueError(
                    f"{place}: `outcomes` go with `users` and `items` alone, as nothing is ranked"
                )
            return
        if own.base:
            _check_name(own.base, list(BUILT_IN), f"{place}.base")
        elif name not in BUILT_IN and not own.interactions:
            raise ValueError(f"{place} needs `interactions`, or a built-in dataset as `base`")
        table = self.interactions(name)
        if own.min_rating is not None and not table.rating:
            raise ValueError(f"{place}: `min_rating` needs a column named in `interactions.rating`")
        if own.split and table.fixes_split:
            key = "part" if table.part else "held_out"
            raise ValueError(f"{place}: `interactions.{key}` fixes the split, so remove `split`")
        if own.split and own.split.method in ("temporal", "cutoff") and not table.time:
            raise ValueError(
                f"{place}: a {own.split.method} split needs a column in `interactions.time`"
            )
        if own.repeats and not self.is_fixed(name):
            raise ValueError(f"{place}: `repeats` needs a cut-off or a `part` column")

    def source(self, name: str) -> Source:
        """The user's settings over the built-in ones. `base` then names the archive.

        Own rows under a built-in name take nothing from that dataset, unless `base` asks for it.
        """
        own = self.sources.get(name, Source())
        base = own.base or ("" if own.interactions or own.outcomes else name)
        if base not in BUILT_IN:
            return own
        built_in = Source(**BUILT_IN[base])
        return replace(
            own,
            base=built_in.base,
            folder=own.folder or RAW / str(built_in.base),
            sample=own.sample or built_in.sample,
            bins=built_in.bins | own.bins,
            ranges=built_in.ranges | own.ranges,
        )

    def interactions(self, name: str) -> InteractionsFile:
        source = self.source(name)
        return source.interactions or _locate(source, "interactions")

    def users(self, name: str) -> UserFile | None:
        source = self.source(name)
        return source.users or (_locate(source, "users") if source.base else None)

    def items(self, name: str) -> ItemFile | None:
        """Nothing is downloaded for the items alone."""
        source = self.source(name)
        if source.items or not source.base or not (found := _locate(source, "items")):
            return source.items
        by_hand = not self.interactions(name).path.is_relative_to(EXTRACTED)
        to_download = found.path.is_relative_to(EXTRACTED) and ARCHIVES[source.base].url
        return None if by_hand and to_download else found

    def tables(self, name: str) -> dict[str, TableFile]:
        """All that the dataset is read from, by its key under `sources`."""
        found: dict[str, Any] = {"outcomes": self.source(name).outcomes, "users": self.users(name)}
        found["interactions"] = None if found["outcomes"] else self.interactions(name)
        found["items"] = self.items(name)
        return {role: table for role, table in found.items() if table}

    def is_public(self, name: str) -> bool:
        source = self.source(name)
        return bool(source.base and not source.users and not source.interactions)

    def folder(self, archive: str) -> Path:
        """Where the archive is kept: the first `folder` that a selected dataset sets for it."""
        chosen = (
            self.sources[name].folder
            for name in self.datasets
            if name in self.sources and self.source(name).base == archive
        )
        return next(filter(None, chosen), RAW / archive)

    def filters(self, name: str) -> Filters:
        source = self.source(name)
        return Filters(**{key: getattr(source, key) for key in field_names(Filters)})

    def split(self, name: str) -> Splitting:
        return self.source(name).split or Splitting()

    def cutoff(self, name: str) -> Splitting | None:
        return self.split(name) if self.split(name).method == "cutoff" else None

    def ways(self, name: str) -> Any:
        return for_column(self.grouping(name).values, self.interactions(name).via or "via")

    def live(self, name: str) -> Live | None:
        """The built-in datasets were collected before any of these lists existed."""
        return self.source(name).live or ("none" if self.is_public(name) else None)

    def is_fixed(self, name: str) -> bool:
        """Is its split the same under every seed?"""
        return bool(self.interactions(name).fixes_split or self.cutoff(name))

    def grouping(self, name: str) -> GroupSettings:
        source = self.source(name)
        shared = {key: getattr(self, key) for key in field_names(GroupSettings)}
        return GroupSettings(
            **shared | {key: shared[key] | getattr(source, key) for key in _BY_COLUMN}
        )

    @property
    def ranked(self) -> list[str]:
        """The datasets that have lists, and not outcomes."""
        return [name for name in self.datasets if not self.source(name).outcomes]

    def check_lists(self, variant: str) -> None:
        """Refuse own lists unless every dataset has a fixed split."""
        for name in self.ranked:
            if not self.is_fixed(name):
                raise ValueError(
                    f"variants.{variant}: own lists need the split that they were made from, but "
                    f"dataset {name!r} has no fixed split. Ours would test them on rows that they "
                    f"were trained on. Under `sources.{name}`, set `split: {{method: cutoff, "
                    "test_from: DATE}`, or name a column of train / valid / test in "
                    "`interactions.part`. If every row is held out, set `interactions.held_out`."
                )


def _locate(source: Source, role: str) -> Any:
    """A file put in the dataset's folder by hand wins over the one that `fetch` would extract."""
    tables = [getattr(layout, role) for layout in ARCHIVES[str(source.base)].layouts]
    for table in filter(None, tables):
        if source.folder and (path := source.folder / table.path).is_file():
            return replace(table, path=path)
    return tables[0] and replace(tables[0], path=EXTRACTED / str(source.base) / f"{role}.txt")


def _check_name(name: str, known: list[str], place: str) -> None:
    if name not in known:
        raise ValueError(f"{place}: unknown dataset {name!r}; {suggestion(name, known)}")
