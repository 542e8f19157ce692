"""The three functions that users call."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from recaudit.auditing import measured, whole_audit
from recaudit.config.problems import validated
from recaudit.core.table_names import CHANGES, DATA
from recaudit.datasets.settings import OutcomeFile
from recaudit.groups.accounting import refuse_lacking
from recaudit.groups.membership import UserSources
from recaudit.notebook.frames import Frame, Naming, gather, group_settings
from recaudit.notebook.outcome import Audit, Check
from recaudit.render.context import Context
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
    columns: Mapping[str, Any] | None = None,
    min_rating: float | None = None,
    repeats: bool = False,
    families: Mapping[str, str] | None = None,
    settings: AuditSettings | Mapping[str, Any] | None = None,
    release: Mapping[str, Any] | None = None,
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
    )
    wanted = None if release is None else validated(Release, release, "release")
    evidence, data, context = gather(
        dataset,
        lists,
        {"held_out": held_out, "train": train, "valid": valid, "users": users, "items": items},
        Naming.of(columns),
        k=k,
        metrics=metrics,
        grouping=grouping,
        min_rating=min_rating,
        repeats=repeats,
        families=families or {},
        settings=validated(AuditSettings, settings or {}, "settings"),
    )
    refuse_lacking(data, grouping.chosen)
    tables = whole_audit.audit(evidence) | {DATA: data}
    return Audit.of(
        dataset, tables | (whole_audit.check_release(evidence, wanted) if wanted else {}), context
    )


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

    `gate` names the metrics that decide, NDCG by default. `options` are those of `audit`.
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
    return Check(found, found.tables[CHANGES])


def audit_outcomes(
    outcomes: Frame,
    users: Frame | None = None,
    *,
    measures: str | Sequence[str],
    lower_is_better: Sequence[str] = (),
    columns: Mapping[str, Any] | None = None,
    settings: AuditSettings | Mapping[str, Any] | None = None,
    dataset: str = "data",
    **grouping: Any,
) -> Audit:
    """Which groups do worse on `measures`, columns of `outcomes` such as clicks or watch time?

    `outcomes` has a row for each user, and may hold the attributes too. `grouping` takes `groups`,
    `bins`, `ranges`, `values`, `missing` and `max_groups`, as `audit` does.
    """
    naming, chosen = Naming.of(columns), group_settings(**grouping)
    named = {
        "measures": [measures] if isinstance(measures, str) else measures,
        "lower_is_better": lower_is_better,
    }
    audited = validated(AuditSettings, settings or {}, "settings")
    people = UserSources(naming.users(users), users)
    tables = measured.audit_outcomes(
        dataset, naming.table(OutcomeFile, "outcomes", **named), outcomes, people, chosen, audited
    )
    refuse_lacking(tables[DATA], chosen.chosen)
    return Audit.of(dataset, tables, Context(audited))
