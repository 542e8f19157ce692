"""Audit all runs of one dataset: every group, or else its remedies, or else its release."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from recaudit.auditing import whole_audit
from recaudit.auditing.evidence import Evidence, Replicate, Run
from recaudit.core.record import read_record
from recaudit.core.roles import Role
from recaudit.core.table_names import REMEDIES
from recaudit.groups import groupings
from recaudit.groups.traits import read_traits
from recaudit.metrics import registry
from recaudit.metrics.scoring import UserScores, sorted_by_data
from recaudit.statistics.settings import AuditSettings, Release
from recaudit.workflow.steps._files import (
    read,
    read_holdout,
    read_if_given,
    read_top_lists,
    write_tables,
)


def run(
    *,
    dataset: str,
    roles: dict[str, Role],
    replicates: list[tuple[int, int | None]],
    entries: list[str],
    repeats: bool,
    settings: AuditSettings,
    groups: Path,
    traits: Path,
    item_table: list[Path],
    coded: list[Path],
    recommendations: list[Path],
    metrics: list[Path],
    records: list[Path],
    tables: list[Path],
    release: Release | None = None,
) -> None:
    """The runs' files come by model and then by replicate. Each of `tables` is named for its
    table."""
    holdouts, facts = (
        [read_holdout(path, repeats) for path in coded],
        read_if_given(item_table),
    )
    evaluated = np.flatnonzero(np.any([one.held_out for one in holdouts], axis=0))
    holdouts, runs = [one.only(evaluated) for one in holdouts], {model: [] for model in roles}  # type: ignore[var-annotated]
    files = zip(
        product(roles, holdouts), recommendations, metrics, map(read_record, records), strict=True
    )
    for (model, holdout), lists, scores, record in files:
        runs[model].append(
            Run(
                partial(_scores, scores),
                partial(read_top_lists, lists, holdout),
                record.health,
                record.strength,
            )
        )
    chosen = {registry.name_of(entry): registry.load(entry) for entry in entries}
    usable, skipped = sorted_by_data(chosen, holdouts[0], facts)
    evidence = Evidence(
        dataset,
        holdouts[0].users,
        [
            Replicate(*replicate, holdout)
            for replicate, holdout in zip(replicates, holdouts, strict=True)
        ],
        roles,
        runs,
        usable,
        groupings.from_frame(read(groups), holdouts[0].users),
        settings,
        [trait.only(evaluated) for trait in read_traits(traits)],
        facts,
        record.evaluation["negatives"],
        skipped,
    )
    print(f"{dataset}: auditing {len(runs)} models on {len(evaluated):,} users", flush=True)
    if release:
        write_tables(tables, whole_audit.check_release(evidence, release))
    else:
        work = whole_audit.judge_remedies if tables[0].stem in REMEDIES else whole_audit.audit
        write_tables(tables, work(evidence))


def _scores(path: Path) -> UserScores:
    return UserScores.from_frame(read(path))
