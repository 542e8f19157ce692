"""Of one seed's candidate runs, keep the one whose worst group does best on validation rows.

Each seed chooses for itself, since one seed's validation rows are another's test rows.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from recaudit.core.files import atomic
from recaudit.core.record import read_record
from recaudit.errors import InputError
from recaudit.groups import groupings
from recaudit.lists.selection import VALIDATION_K, best, worst_group_ndcg
from recaudit.workflow.steps._files import read
from recaudit.workflow.steps._runs import read_top_lists
from recaudit.workflow.steps._splits import read_holdout


def run(
    *,
    coded: Path,
    groups: Path,
    all_recommendations: list[Path],
    all_validation: list[Path],
    all_training: list[Path],
    all_records: list[Path],
    recommendations: Path,
    validation: Path,
    training: Path,
    record: Path,
) -> None:
    """The runs come in order of strength, and the weakest wins a tie."""
    records = [read_record(path) for path in all_records]
    trial = read_holdout(coded).for_validation(records[0].seed)
    (grouping,) = groupings.from_frame(read(groups))
    scores = [
        worst_group_ndcg(trial, read_top_lists(path, trial, VALIDATION_K), grouping)
        if one.format_version > 1
        else one.worst_group_valid_ndcg
        for one, path in zip(records, all_validation, strict=True)
    ]
    if len(scores) > 1 and None in scores:
        raise InputError(
            f"{record.parent}: no user of a known group has validation rows, so nothing can choose "
            "among the strengths. Give one strength, or a split with `valid` rows."
        )
    at = best(scores)
    copies = {
        recommendations: all_recommendations,
        validation: all_validation,
        training: all_training,
    }
    for target, sources in copies.items():
        with atomic(target) as scratch:
            shutil.copyfile(sources[at], scratch)
    mitigations = [one.mitigation for one in records if one.mitigation]
    tried = [
        {"strength": one.strength, "worst_group_valid_ndcg": score}
        for one, score in zip(mitigations, scores, strict=True)
    ]
    replace(records[at], mitigation=replace(mitigations[at], tried=tried)).write(record)
