"""Compiling a study into its plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from recaudit.analyses.registry import ANALYSES, tables_of
from recaudit.config.study import Study
from recaudit.core.roles import Remedy, Role
from recaudit.core.settings import field_names
from recaudit.core.trials import grid_size
from recaudit.errors import InputError
from recaudit.evidence.setup import Setup
from recaudit.groups.settings import columns_of
from recaudit.lists.settings import METHODS, Reranking
from recaudit.metrics import registry as metric_registry
from recaudit.models import registry
from recaudit.plan.model_settings import Resolved, resolve_settings
from recaudit.plan.prerequisites import completed, plain_model
from recaudit.plan.runs import Import, PlannedRun, Rerank, Search, Select, Train
from recaudit.reading.settings import TableFile
from recaudit.statistics.settings import AuditSettings


@dataclass(frozen=True)
class Plan:
    study: Study  # with the groupings and parents that its remedies need
    runs: dict[str, PlannedRun]

    def names(self, wanted: Callable[[PlannedRun], object]) -> list[str]:
        return [name for name, run in self.runs.items() if wanted(run)]

    def made_by(self, kind: type) -> list[str]:
        return self.names(lambda run: isinstance(run.source, kind))

    @property
    def roles(self) -> dict[str, Role]:
        return {name: run.role for name, run in self.runs.items()}

    @property
    def searched(self) -> list[str]:
        return self.names(lambda run: isinstance(run.source, Train) and run.source.search)

    @property
    def dated(self) -> list[str]:
        return self.names(lambda run: isinstance(run.source, Import) and run.source.lists.time)

    @property
    def metrics(self) -> list[str]:
        aims = [run.role.remedy.aim for run in self.runs.values() if run.role.remedy]
        return metric_registry.completed(self.study.metrics and [*self.study.metrics, *aims])

    @property
    def tables(self) -> list[str]:
        """The tables that the analyses of any dataset make."""
        made = {name for one in self.study.datasets for name in tables_of(self.setup(one))}
        return [name for name in ANALYSES if name in made]

    def datasets_with(self, offer: str) -> list[str]:
        return [name for name in self.study.datasets if offer in self.setup(name).offers]

    @property
    def rebalanced_grouping(self) -> str:
        assert self.study.representation
        return " x ".join(self.study.spelling(columns_of(self.study.representation.group)) or ())

    def replicates(self, dataset: str) -> dict[str, tuple[int, int | None]]:
        """Each split's seed and fold, by what follows `seed-` in its paths."""
        split, seeds = self.study.split(dataset), self.study.seeds
        if split.method != "k-fold":
            return {str(seed): (seed, None) for seed in seeds}
        return {f"{seed}-fold-{n}": (seed, n) for seed in seeds for n in range(1, split.folds + 1)}

    def audit(self, dataset: str) -> AuditSettings:
        return self.study.audit.for_data(public=self.study.is_public(dataset))

    def inputs(self, dataset: str) -> list[tuple[TableFile, list[str]]]:
        """How to read each table that the dataset's audit rests on, and its columns of ids."""
        tables = list(self.study.tables(dataset).values())
        for run in self.runs.values() if dataset in self.study.ranked else ():
            if isinstance(run.source, Import):
                tables += filter(None, [run.source.lists, run.source.validation])
        return [
            (
                TableFile(**{key: getattr(table, key) for key in field_names(TableFile)}),
                [getattr(table, key) for key in ("user", "item") if getattr(table, key, None)],
            )
            for table in tables
        ]

    def setup(self, dataset: str) -> Setup:
        study = self.study
        setup = partial(
            Setup,
            dataset=dataset,
            audit=self.audit(dataset),
            subject=study.subject,
            release=study.release,
            period=study.period,
            has_items=bool(study.items(dataset)),
        )
        if dataset not in study.ranked:
            return setup(outcomes=study.source(dataset).outcomes)
        supplied = {"trials": self.searched, "representation": study.representation}
        return setup(
            roles=self.roles,
            live=study.live(dataset),
            time_zone=study.interactions(dataset).time_zone,
            supplied_tables=tuple(name for name, there in supplied.items() if there),
            listed=study.models,
            filters=study.filters(dataset),
            split=None if study.interactions(dataset).fixes_split else study.split(dataset),
            repeats=study.source(dataset).repeats,
            chose_k=bool(study.k),
        )


def replicate_of(label: str) -> tuple[int, int | None]:
    """Any seed may be asked for by its path, listed in the config or not."""
    seed, _, fold = label.partition("-fold-")
    return int(seed), int(fold) if fold else None


def compile_plan(study: Study, cache: Path) -> Plan:
    """`cache` keeps the answers of checking models' settings, which takes importing torch."""
    if not study.ranked:
        return _checked(Plan(study, {}))
    study = completed(study)
    resolved, runs = resolve_settings(study, cache), {}
    for name in study.models:
        if name in resolved:
            runs[name] = _trained(study, name, resolved[name])
        elif lists := study.variant(name).recommendations:
            variant = study.variant(name)
            source = Import(lists, variant.validation)
            runs[name] = PlannedRun(
                source, Role(variant.family or "other"), bool(variant.validation)
            )
    expanded = {name: _reranked(study, name, runs, ()) for name in study.models}
    plan = Plan(study, {name: run for made in expanded.values() for name, run in made.items()})
    if len({name.casefold() for name in plan.runs}) < sum(map(len, expanded.values())):
        raise InputError("models: a name is taken by one of a re-ranker's strengths")
    return _checked(plan)


def _trained(study: Study, name: str, resolved: Resolved) -> PlannedRun:
    variant, search = study.variant(name), None
    parent = plain_model(study, name) if variant.mitigation else name
    if space := resolved.space:
        tuning = variant.tuning or study.tuning
        trials = int(min(tuning.trials, grid_size(space)))
        columns = columns_of(tuning.worst_of) if tuning.worst_of else ()
        search = Search(str(parent), space, trials, tuning.parallel, columns)
    train = Train(str(variant.model), resolved.settings, search)
    entry = train.entry
    role = Role(
        variant.family or entry.family, entry.personalised, True, bool(search), entry.folds_in
    )
    if not (mitigation := variant.mitigation):
        return PlannedRun(train, role)
    candidates = {str(one): replace(train, strength=one) for one in mitigation.strengths}
    remedy = Remedy(str(parent), mitigation.method, study.spelling(mitigation.columns) or ())
    return PlannedRun(Select(candidates), replace(role, remedy=remedy))


def _reranked(
    study: Study, name: str, runs: dict[str, PlannedRun], below: tuple[str, ...]
) -> dict[str, PlannedRun]:
    """The runs that `name` stands for: one for each strength, where nothing can choose among
    them."""
    settings: Reranking | None = study.variant(name).rerank
    if not settings:
        return {name: runs[name]}
    if name in below:
        raise InputError(
            f"variants.{name}.rerank: it is made from itself, through {', '.join(below)}"
        )
    parents = [_reranked(study, one, runs, (*below, name)).get(one) for one in settings.parents]
    if not (known := [one for one in parents if one]) or len(known) < len(parents):
        raise InputError(
            f"variants.{name}.rerank: a run in `of` has several strengths; give it one"
        )
    validated = all(one.validated for one in known)
    columns: tuple[str, ...] = ()
    if settings.method == "best_per_group":
        if not validated:
            raise InputError(
                f"variants.{name}.rerank: it chooses by validation lists, so give "
                "`validation` for supplied lists"
            )
        columns = study.spelling(columns_of(settings.group or study.groups[0])) or ()
    remedy = Remedy(settings.parents[0], settings.method, columns, METHODS[settings.method][0])
    role = Role(study.variant(name).family or "other", known[0].role.personalised, remedy=remedy)
    if validated or len(settings.strengths) == 1:
        return {name: PlannedRun(Rerank(settings), role, validated)}
    return {
        f"{name}-{one:g}": PlannedRun(Rerank(replace(settings, strength=one)), role, False)
        for one in settings.strengths
    }


def _checked(plan: Plan) -> Plan:
    study = plan.study
    for dataset in study.datasets:
        plan.setup(dataset)
    for name in study.release.sides if study.release and study.ranked else ():
        if name not in plan.runs:
            raise InputError(f"release: {name!r} has several strengths; give it one")
    for name, run in plan.runs.items():
        parents = run.source.settings.parents if isinstance(run.source, Rerank) else ()
        if dated := [one for one in parents if one in plan.dated]:
            raise InputError(
                f"variants.{name}.rerank: {dated[0]!r} has dated lists, and a re-ranker needs one "
                "list for each user"
            )
        calibrates = run.role.remedy and run.role.remedy.method == "calibrate"
        if lacking := [one for one in study.ranked if calibrates and not study.items(one)]:
            raise InputError(
                f"variants.{name}: `calibrate` needs categories; set `sources.{lacking[0]}.items`"
            )
    if study.representation and study.ranked:
        chosen = plan.runs.get(study.representation.model)
        if not (chosen and isinstance(chosen.source, Train) and chosen.role.folds_in):
            able = ", ".join(name for name, entry in registry.BUILT_IN.items() if entry.folds_in)
            raise InputError(
                f"representation.model: {study.representation.model!r} cannot score a user whom it "
                f"was not fitted on. These can: {able}."
            )
    return plan
