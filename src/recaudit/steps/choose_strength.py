"""Of one seed's runs with different strengths, keep the best on validation data.

Each seed chooses for itself, since one seed's validation rows are another's test rows.
"""

import shutil
from pathlib import Path

from recaudit.errors import InputError
from recaudit.files import atomic
from recaudit.runs import read_record, store_record


def run(
    *,
    all_recommendations: list[Path],
    all_training: list[Path],
    all_records: list[Path],
    recommendations: Path,
    training: Path,
    record: Path,
) -> None:
    """The runs come in order of strength, and the weakest wins a tie."""
    records = [read_record(path) for path in all_records]
    scores = [run["worst_group_valid_ndcg"] for run in records]
    if len(scores) > 1 and None in scores:
        raise InputError(
            f"{record.parent}: no user of a known group has validation rows, so nothing can choose "
            "among the strengths. Give one strength, or a split with `valid` rows."
        )
    best = scores.index(max(scores))
    for sources, target in (all_recommendations, recommendations), (all_training, training):
        with atomic(target) as scratch:
            shutil.copyfile(sources[best], scratch)
    tried = [
        {"strength": run["mitigation"]["strength"], "worst_group_valid_ndcg": score}
        for run, score in zip(records, scores, strict=True)
    ]
    records[best]["mitigation"]["tried"] = tried
    store_record(record, records[best])
