"""Score one run's lists, or one shard of them, against its split's test items."""

from pathlib import Path

import polars as pl

from recaudit.metrics import registry
from recaudit.metrics.deep_ndcg import DEEPEST, depth_for
from recaudit.metrics.scoring import lengths_for, score_users
from recaudit.workflow.steps._files import read_if_given, write
from recaudit.workflow.steps._runs import (
    joined_record,
    read_servings,
    read_top_lists,
    read_unknown,
    write_shown,
)
from recaudit.workflow.steps._splits import holdout_readers


def run(
    *,
    name: str,
    k: list[int] | None,
    entries: list[str],
    repeats: bool,
    recommendations: Path,
    records: list[Path],
    unknown: list[Path],
    coded: Path,
    censuses: list[Path],
    item_table: list[Path],
    dated: list[Path],
    metrics: Path,
    item_scores: Path,
    shown: Path,
) -> None:
    """`records` and `censuses` are those of all shards."""
    facts, holdout = joined_record(records), holdout_readers([coded], censuses, repeats)[0]()
    counts, negatives = facts.lists or {}, facts.evaluation["negatives"]
    supplied, strays = counts.get("longest"), read_unknown(unknown)
    ks = lengths_for(k, supplied, name)
    depth = 0 if negatives else depth_for(min(supplied or DEEPEST, facts.evaluation["depth"]), ks)
    # Item NDCG looks past a user's other hits.
    needed = None if negatives else max(*ks, depth) + int(holdout.held_out.max(initial=0))
    if dated:
        lists, servings = read_servings(dated[0], pl.concat([holdout.items.names, strays.names]))
        write_shown(shown, servings.last_lists(lists, len(holdout.users)), holdout, max(ks))
    else:
        servings = None
        lists = read_top_lists(recommendations, holdout, needed, strays, counts.get("deepest"))
        write_shown(shown, lists, holdout, max(ks))
    chosen = {registry.name_of(entry): registry.load(entry) for entry in entries}
    items = read_if_given(item_table)
    scores = score_users(
        holdout, lists, chosen, ks, items, negatives, depth=depth, servings=servings
    )
    write(metrics, scores.frames(holdout.users.names.filter(holdout.held_out > 0)))
    by_cutoff = {str(cutoff): scores.of_items[cutoff] for cutoff in sorted(scores.of_items)}
    write(item_scores, pl.DataFrame(by_cutoff))
