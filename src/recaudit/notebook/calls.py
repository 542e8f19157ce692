"""The three functions that users call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import polars as pl
from pydantic_core import to_jsonable_python

from recaudit.analyses.monitoring import monitored_lists, monitored_outcomes
from recaudit.api import analyse
from recaudit.config.problems import validated
from recaudit.core.table_names import DATA
from recaudit.datasets.periods import Length
from recaudit.datasets.settings import Filters, ItemFile, Live, OutcomeFile
from recaudit.evidence import inputs
from recaudit.evidence.observations import Observations
from recaudit.evidence.outcomes import OutcomeSources, observe_outcomes
from recaudit.evidence.setup import Setup
from recaudit.evidence.shelf import Shelf
from recaudit.groups.accounting import refuse_lacking
from recaudit.groups.membership import UserSources
from recaudit.groups.settings import GroupSettings
from recaudit.notebook.frames import Frame, Naming, group_settings, observe
from recaudit.notebook.results import Audit, Check
from recaudit.statistics.settings import AuditSettings, Release

Groups = Sequence[str | Sequence[str]] | str | None


def audit(
    lists: Frame | Mapping[str, Frame],
    held_out: Frame,
    users: Frame | None = None,
    *,
    train: Frame | None = None,
    valid: Frame | None = None,
    items: Frame | None = None,
    k: int | Sequence[int] | None = None,
    metrics: Sequence[str | Callable[..., Any]] | None = None,
    groups: Groups = None,
    bins: Mapping[str, Sequence[Any]] | None = None,
    ranges: Mapping[str, Sequence[float]] | None = None,
    values: Mapping[str, Any] | None = None,
    missing: Sequence[str] | None = None,
    max_groups: int | None = None,
    cluster: str | None = None,
    columns: Mapping[str, Any] | None = None,
    min_rating: float | None = None,
    repeats: bool = False,
    families: Mapping[str, str] | None = None,
    settings: AuditSettings | Mapping[str, Any] | None = None,
    subject: str | None = None,
    release: Mapping[str, Any] | None = None,
    live: str | Mapping[str, str] | None = None,
    period: Length | None = None,
    dataset: str = "data",
) -> Audit:
    """Which groups of `users` do `lists` serve worse, is the gap real, and why?

    Args:
        lists: `user_id`, `item_id`, and `rank` or `score`; or a row for each user with an array of
            items. For several models, add a `model` column or give a mapping from names to frames.
        held_out: the `user_id` and `item_id` pairs that the lists should have found.
        users: `user_id` and the attributes to group by.
        train, valid: the pairs that the models had seen. Causes and popularity need `train`.
        items: `item_id`, and `categories` or `provider`.
        columns: other names for any of those columns, under the keys that a file has in the
            config, as in `{"user": "customer", "item": "sku", "rating": "stars"}`.
        metrics: names, or functions of your own.
        families: `GNN`, `CF` or `MF` by model, where the name is not a built-in model's.
        settings: as under the config's key `audit`.
        dataset: fills the column `dataset`.

    The other arguments are the config's keys of the same names. Bad input raises `InputError`.
    """
    grouping = group_settings(
        groups=groups,
        bins=bins,
        ranges=ranges,
        values=values,
        missing=missing,
        max_groups=max_groups,
        cluster=cluster,
    )
    setup = Setup(
        dataset=dataset,
        audit=_audit_settings(settings),
        subject=subject,
        release=None if release is None else validated(Release, release, "release"),
        live=validated(cast(Any, Live | None), live, "live"),
        period=_period(period),
        time_zone=(columns or {}).get("time_zone", "UTC"),
        filters=validated(Filters, {"min_rating": min_rating}),
        repeats=repeats,
    )
    frames = {"held_out": held_out, "train": train, "valid": valid, "users": users, "items": items}
    observations, data = observe(
        setup,
        lists,
        frames,
        Naming.of(columns),
        k=k,
        metrics=metrics,
        grouping=grouping,
        families=families or {},
    )
    by_system = lists if isinstance(lists, Mapping) else {"": lists}
    frames |= {f"lists {name}".strip(): frame for name, frame in by_system.items()}
    return _audited(monitored_lists(observations, Shelf()), data, grouping, frames)


def _period(period: str | None) -> Length | None:
    found: Length | None = validated(cast(Any, Length | None), period, "period")
    return found


def _audit_settings(settings: AuditSettings | Mapping[str, Any] | None) -> AuditSettings:
    return validated(AuditSettings, settings or {}, "settings").for_data(public=False)


def _audited(
    observations: Iterable[Observations],
    data: pl.DataFrame,
    grouping: GroupSettings,
    frames: Mapping[str, Frame | None],
) -> Audit:
    refuse_lacking(data, grouping.chosen)
    described = [inputs.of_frame(name, one) for name, one in frames.items() if one is not None]
    results = analyse(observations, {DATA: data}, described)
    return Audit(results, to_jsonable_python(results.setup) | to_jsonable_python(grouping))


def check(
    baseline: Frame,
    candidate: Frame,
    held_out: Frame,
    users: Frame | None = None,
    *,
    tolerance: float = 0.05,
    strict: bool = False,
    gate: Sequence[str] = (),
    **options: Any,
) -> Check:
    """Has any group lost more than `tolerance`, as a share of its baseline, under `candidate`?

    `gate` names the metrics that decide, NDCG by default. `options` are those of `audit`. Of
    these, `live` must say whose lists were on screen while `held_out` was logged: `"baseline"`,
    `"candidate"`, `"other"`, `"none"`, or `{"column": NAME}` if that differs by user.
    """
    release = {
        "baseline": "baseline",
        "candidate": "candidate",
        "tolerance": tolerance,
        "strict": strict,
        "metrics": gate,
    }
    found = audit(
        {"baseline": baseline, "candidate": candidate}, held_out, users, release=release, **options
    )
    return Check(found)


def audit_outcomes(
    outcomes: Frame,
    users: Frame | None = None,
    *,
    measures: str | Sequence[str] = (),
    ratios: Mapping[str, Sequence[str]] | None = None,
    lower_is_better: str | Sequence[str] = (),
    before: Mapping[str, str] | None = None,
    context: str | Sequence[str] = (),
    shares: Mapping[str, float] | None = None,
    release: Mapping[str, Any] | None = None,
    subject: str | None = None,
    period: Length | None = None,
    items: Frame | None = None,
    columns: Mapping[str, Any] | None = None,
    settings: AuditSettings | Mapping[str, Any] | None = None,
    dataset: str = "data",
    **grouping: Any,
) -> Audit:
    """Which groups do worse on `measures`, and whom does an experiment's candidate hurt?

    Args:
        outcomes: a row for each user or, if `columns` names a `time`, any number. It may hold the
            attributes too.
        measures: columns such as clicks or watch time.
        release: `baseline` and `candidate`, which are values of the column that `columns` names as
            `arm`; and `tolerance`, `strict` or `metrics`.
        grouping: `groups`, `bins`, `ranges`, `values`, `missing`, `max_groups` and `cluster`.

    The other arguments are the config's keys of the same names, or those of `audit`.
    """
    naming, chosen = Naming.of(columns), group_settings(**grouping)
    several = {"measures": measures, "lower_is_better": lower_is_better, "context": context}
    named = {key: [one] if isinstance(one, str) else one for key, one in several.items()}
    mapped: dict[str, Any] = {"ratios": ratios, "before": before, "shares": shares}
    setup = Setup(
        dataset=dataset,
        audit=_audit_settings(settings),
        subject=subject,
        release=None if release is None else validated(Release, release, "release"),
        outcomes=naming.table(
            OutcomeFile, "outcomes", **named, **{key: one or {} for key, one in mapped.items()}
        ),
        period=_period(period),
        has_items=items is not None,
    )
    people = UserSources(naming.users(users), users)
    item_table = None if items is None else naming.table(ItemFile, "items")
    sources = OutcomeSources(setup, chosen, people, item_table, outcomes, items)
    if period:
        observed, data = monitored_outcomes(sources, Shelf(), {str(sources.table.path): ""})
    else:
        observed, data = observe_outcomes(sources)
    frames = {"outcomes": outcomes, "users": users, "items": items}
    return _audited([observed], data, chosen, frames)
