"""The next step for a finding, as far as the tables support one."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from recaudit.core.cause_names import HISTORY, LISTS, UNEXPLAINED
from recaudit.findings.finding import Action, Finding, Step
from recaudit.findings.results import Results, is_group
from recaudit.groups.group import Group
from recaudit.metrics.list_length import LIST_LENGTH

_RERANKERS = {"miscalibration": "calibrate", "popularity_lift": "popularity"}


def step_for(results: Results, finding: Finding, every: Sequence[Finding]) -> Step | None:
    """For a group that is worse off than the others. `every` are the dataset's findings."""
    if not results.has_lists:
        return _for_outcomes(results, finding)
    if helped := _harmless_remedies(finding, every):
        return Step("use remedy", helped)
    if finding.metric in LIST_LENGTH:
        return _for_missing_lists(results, finding)
    if results.metrics[finding.metric]["accuracy"]:
        return _for_accuracy(results, finding, every)
    method = _RERANKERS.get(finding.metric)
    system = results.best if results.best in finding.subject else finding.subject[0]
    if not method or _tried(results, system, method) or system in results.scope.dated:
        return None
    return _rerank(results, "rerank", system, method, strength=[0.25, 0.5, 0.75])


def _for_outcomes(results: Results, finding: Finding) -> Step | None:
    mixed = sum(cause.share.value for cause in finding.causes if cause.name != UNEXPLAINED)
    if mixed >= 0.5:
        return Step("inspect context")
    settled = results.setup.release or not results.metrics[finding.metric]["_leads"]
    return None if settled else Step("run an experiment")


def _for_accuracy(results: Results, finding: Finding, every: Sequence[Finding]) -> Step | None:
    roles, subject = results.setup.roles, finding.subject
    causes = {cause.name: cause.share.value for cause in finding.causes}
    if better := _better_systems(finding, every):
        return Step("use system", better)
    if LISTS in causes:
        return _for_missing_lists(results, finding)
    flagged = set(results["overall"].filter("flagged")["model"])
    if poor := [name for name in subject if name in flagged and not roles[name].tuned]:
        return Step("tune", (poor[0],), {"search": True})
    if causes.get(HISTORY, 0) >= 0.5:
        return Step("learn about new users")
    if finding.basis == "shaped":
        return Step("randomise")
    if finding.group.kind != "named":
        return Step("inspect lists", subject)
    trained = all(roles[name].trained for name in subject)
    if (
        trained
        and finding.details.get("better_under")
        and not _tried(results, subject[0], "best_per_group")
    ):
        rerank = {"of": list(subject), "method": "best_per_group", "group": _columns(finding.group)}
        return Step("best per group", subject, _variant(results, "best-per-group", rerank))
    return _for_representation(results, finding)


def _for_missing_lists(results: Results, finding: Finding) -> Step:
    parts = results["causes"].filter(
        is_group(finding.group), pl.col("model").is_in(finding.subject), cause=LISTS
    )
    system = next(iter(parts.sort("part")["model"]), finding.subject[0])
    if _tried(results, system, "fill"):
        return Step("make lists", (system,))
    if system in results.scope.dated:  # a re-ranker needs one list for each user
        return Step("fill lists", (system,))
    return _rerank(results, "fill lists", system, "fill")


def _for_representation(results: Results, finding: Finding) -> Step:
    group, roles = finding.group, results.setup.roles
    is_focus = pl.col("group") == pl.col("share_of")
    for row in results.rows(
        "representation", is_group(group), is_focus, actual=False, share=0.5, metric=results.leading
    ):
        return Step("gather data" if (row["explained_low"] or 0) > 0 else "nothing helps")
    model = next((name for name in reversed(finding.subject) if roles[name].folds_in), "EASE")
    wanted = {"model": model, "group": _columns(group), "value": " x ".join(group.values)}
    return Step("test representation", config={"representation": wanted})


def _harmless_remedies(finding: Finding, every: Sequence[Finding]) -> tuple[str, ...]:
    tried = [one for one in every if one.analysis == "remedies" and one.against in finding.subject]
    harmful = {one.subject for one in tried if one.verdict == "worse"}
    return tuple(
        one.subject[0]
        for one in tried
        if (one.group, one.metric, one.details["outcome"])
        == (finding.group, finding.metric, "narrowed")
        and one.subject not in harmful
    )


def _better_systems(finding: Finding, every: Sequence[Finding]) -> tuple[str, ...]:
    """Those that measurably serve the group better than a lone subject does."""
    return tuple(
        one.subject[0]
        for one in every
        if one.analysis == "comparisons" and one.basis != "shaped"
        if (one.group, (one.against,)) == (finding.group, finding.subject)
    )


def _tried(results: Results, system: str, method: str) -> bool:
    """On this system, or to make it."""
    return any(
        role.remedy and role.remedy.method == method and system in (name, role.remedy.parent)
        for name, role in results.setup.roles.items()
    )


def _columns(group: Group) -> str | list[str]:
    return list(group.columns) if len(group.columns) > 1 else group.columns[0]


def _rerank(results: Results, action: Action, system: str, method: str, **more: Any) -> Step:
    rerank = {"of": system, "method": method, **more}
    return Step(action, (system,), _variant(results, f"{system}-{method}", rerank))


def _variant(results: Results, name: str, rerank: dict[str, Any]) -> dict[str, Any]:
    models = [*(results.setup.listed or results.models), name]
    return {"models": models, "variants": {name: {"rerank": rerank}}}
