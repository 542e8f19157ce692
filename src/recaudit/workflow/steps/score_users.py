"""Score one run's lists against its split's test items."""

from pathlib import Path

from recaudit.core.record import read_record
from recaudit.metrics import registry
from recaudit.metrics.scoring import lengths_for, score_users
from recaudit.workflow.steps._files import read_holdout, read_if_given, read_top_lists, write


def run(
    *,
    name: str,
    k: list[int] | None,
    entries: list[str],
    repeats: bool,
    recommendations: Path,
    record: Path,
    coded: Path,
    item_table: list[Path],
    metrics: Path,
) -> None:
    facts, holdout = read_record(record), read_holdout(coded, repeats)
    ks, negatives = (
        lengths_for(k, facts.lists["longest"] if facts.lists else None, name),
        facts.evaluation["negatives"],
    )
    # Item NDCG looks past a user's other hits.
    lists = read_top_lists(
        recommendations, holdout, None if negatives else max(ks) + int(holdout.held_out.max())
    )
    chosen = {registry.name_of(entry): registry.load(entry) for entry in entries}
    write(
        metrics,
        score_users(holdout, lists, chosen, ks, read_if_given(item_table), negatives).frames(),
    )
