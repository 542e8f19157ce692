"""Choose a re-ranker's strength, or each group's run, by the validation lists of all shards."""

from pathlib import Path

from recaudit.errors import InputError
from recaudit.lists.settings import Reranking
from recaudit.workflow.steps._parents import ParentRuns, write_choice


def run(
    *,
    name: str,
    settings: Reranking,
    k: list[int] | None,
    seed: int,
    repeats: bool,
    coded: list[Path],
    censuses: list[Path],
    item_table: list[Path],
    groups: list[Path],
    all_validation: list[Path],
    all_records: list[Path],
    all_unknown: list[Path],
    choice: Path,
) -> None:
    runs = ParentRuns(settings, k, seed, repeats, censuses, item_table, all_records, all_unknown)
    try:
        write_choice(choice, runs.choose(coded, all_validation, groups))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
