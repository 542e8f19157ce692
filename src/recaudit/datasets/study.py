"""The config keys that concern data, and the slice of them that each step receives."""

from difflib import get_close_matches
from pathlib import Path
from typing import Self, TypeVar

from pydantic import Field, model_validator

from recaudit.datasets.catalogue import ARCHIVES, BUILT_IN
from recaudit.datasets.settings import Filters, Grouping, Interactions, Source, Split, Table

T = TypeVar("T", bound=Table)

# Snakemake deletes a job's outputs, so no rule may declare one under RAW.
RAW = Path("data/raw")
EXTRACTED = Path("data/extracted")


class DataSettings(Grouping):
    datasets: list[str] = Field(
        default=["ml-100k"], min_length=1, description="Built-in names, or keys of `sources`."
    )
    sources: dict[str, Source] = Field(
        default={}, description="Own datasets, and filters or splits for built-in ones."
    )

    @model_validator(mode="after")
    def _check_datasets(self) -> Self:
        for name in self.datasets:
            _check_name(name, [*BUILT_IN, *self.sources], "datasets")
            if name in self.sources:
                self._check_source(name, self.sources[name])
        return self

    def _check_source(self, name: str, own: Source) -> None:
        place = f"sources.{name}"
        if own.base:
            _check_name(own.base, list(BUILT_IN), f"{place}.base")
        elif name not in BUILT_IN and not own.interactions:
            raise ValueError(f"{place} needs `interactions`, or a built-in dataset as `base`")
        table = self.interactions(name)
        if own.min_rating is not None and not table.rating:
            raise ValueError(f"{place}: `min_rating` needs a column named in `interactions.rating`")
        if own.split and table.part:
            raise ValueError(f"{place}: `interactions.part` fixes the split, so remove `split`")
        if own.split and own.split.method == "temporal" and not table.time:
            raise ValueError(f"{place}: a temporal split needs a column in `interactions.time`")

    def source(self, name: str) -> Source:
        """The user's settings over the built-in ones. `base` then names the archive."""
        own = self.sources.get(name, Source())
        built_in = BUILT_IN.get(own.base or name)
        if built_in is None:
            return own
        return own.model_copy(
            update={
                "base": built_in.base,
                "folder": own.folder or RAW / str(built_in.base),
                "sample": own.sample or built_in.sample,
                "bins": built_in.bins | own.bins,
                "ranges": built_in.ranges | own.ranges,
            }
        )

    def interactions(self, name: str) -> Interactions:
        source = self.source(name)
        if source.interactions:
            return source.interactions
        layouts = ARCHIVES[str(source.base)].layouts
        return _locate(source, [layout.interactions for layout in layouts], "interactions")

    def users(self, name: str) -> Table | None:
        source = self.source(name)
        if source.users or not source.base:
            return source.users
        return _locate(source, [layout.users for layout in ARCHIVES[source.base].layouts], "users")

    def attribute_files(self, name: str) -> list[Path]:
        return [table.path for table in (self.users(name), self.interactions(name)) if table]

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
        return Filters(**{key: getattr(source, key) for key in Filters.model_fields})

    def split(self, name: str) -> Split:
        return self.source(name).split or Split()

    def grouping(self, name: str) -> Grouping:
        source = self.source(name)
        shared = {key: getattr(self, key) for key in Grouping.model_fields}
        own = {"bins": self.bins | source.bins, "ranges": self.ranges | source.ranges}
        return Grouping.model_validate(shared | own)

    def check_lists(self, variant: str) -> None:
        """Refuse own lists unless every dataset has a fixed split."""
        for name in self.datasets:
            if not self.interactions(name).part:
                raise ValueError(
                    f"variants.{variant}: own lists need the split that they were made from, but "
                    f"dataset {name!r} has no fixed split. Ours would test them on rows that they "
                    f"were trained on. Name a column of train / valid / test in "
                    f"`sources.{name}.interactions.part`."
                )


def _locate(source: Source, tables: list[T], role: str) -> T:
    """A file put in the dataset's folder by hand wins over the one that `fetch` would extract."""
    for table in tables:
        if source.folder and (path := source.folder / table.path).is_file():
            return table.model_copy(update={"path": path})
    return tables[0].model_copy(update={"path": EXTRACTED / str(source.base) / f"{role}.txt"})


def _check_name(name: str, known: list[str], place: str) -> None:
    if name not in known:
        nearest = get_close_matches(name, known, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
        raise ValueError(f"{place}: unknown dataset {name!r}; {hint}")
