"""Score one run's lists against its split's test items."""

from pathlib import Path

import polars as pl

from recaudit.core.record import read_record
from recaudit.metrics import registry
from recaudit.metrics.deep_ndcg import DEEPEST, depth_for
from recaudit.metrics.scoring import lengths_for, score_users
from recaudit.workflow.steps._files import (
    read_holdout,
    read_if_given,
    read_servings,
    read_top_lists,
    write,
)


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
    dated: list[Path],
    metrics: Path,
    item_scores: Path,
) -> None:
    facts, holdout = read_record(record), read_holdout(coded, repeats)
    supplied, negatives = (
        facts.lists["longest"] if facts.lists else None,
        facts.evaluation["negatives"],
    )
    ks = lengths_for(k, supplied, name)
    depth = 0 if negatives else depth_for(min(supplied or DEEPEST, facts.evaluation["depth"]), ks)
    # Item NDCG looks past a user's other hits.
    needed = None if negatives else max(*ks, depth) + int(holdout.held_out.max())
    lists, servings = (
        read_servings(dated[0])
        if dated
        else (read_top_lists(recommendations, holdout, needed), None)
    )
    chosen = {registry.name_of(entry): registry.load(entry) for entry in entries}
    items = read_if_given(item_table)
    scores = score_users(
        holdout, lists, chosen, ks, items, negatives, depth=depth, servings=servings
    )
    write(metrics, scores.frames())
    by_cutoff = {str(cutoff): scores.of_items[cutoff] for cutoff in sorted(scores.of_items)}
    write(item_scores, pl.DataFrame(by_cutoff))
