"""Memory and time for each job."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from recaudit.models.registry import Entry
from recaudit.plan.sharding import Sharding

_ROOM_TO_SPARE = 1.15
_MINUTES_PER_MILLION = 0.03  # of events and listed items

Amount = Callable[..., int]


def needs(
    mem_mb: int = 1000, minutes: int = 10, *, mem_per_mb: float = 40, minutes_per_mb: float = 0.1
) -> dict[str, Amount]:
    """A rule's `resources`: a base plus a rate for each MB of input, doubled on each retry."""
    return {
        "mem_mb": _doubling(lambda _, input: mem_mb + mem_per_mb * _megabytes(input)),
        "runtime": _doubling(lambda _, input: minutes + minutes_per_mb * _megabytes(input)),
    }


def needs_by_load(shards: Sharding, mem_mb: int = 1000, **bytes_each: int) -> dict[str, Amount]:
    """The same with so many bytes for each `user`, `event` or other field of the job's `Load`.
    The size of a compressed file says too little of those."""

    def load(wildcards: Any) -> Any:
        return shards.load(wildcards.dataset, of_a_shard=bool(wildcards.get("shard")))

    def memory(wildcards: Any, _: Any) -> float:
        counts = load(wildcards)._asdict()
        return mem_mb + sum(size * counts[name] for name, size in bytes_each.items()) / 1e6

    def minutes(wildcards: Any, _: Any) -> float:
        own = load(wildcards)
        return 10 + _MINUTES_PER_MILLION * (own.event + own.listed + 10 * own.score) / 1e6

    return {"mem_mb": _doubling(memory), "runtime": _doubling(minutes)}


def training_needs(
    entry_of: Callable[[Any], Entry], base_mb: Callable[[], int]
) -> dict[str, Amount]:
    """The same for training, from the model and the size of the split."""

    def memory(wildcards: Any, input: Any) -> float:
        split, dense_bytes = Path(input.split), entry_of(wildcards).dense_bytes
        dense_mb = dense_bytes(*_users_and_items(split)) / 1e6 if dense_bytes else 0
        return base_mb() + 600 * _million_rows(split) + _ROOM_TO_SPARE * dense_mb

    def minutes(wildcards: Any, input: Any) -> float:
        return 20 + 20 * entry_of(wildcards).cost * _million_rows(Path(input.split))

    return {"mem_mb": _doubling(memory), "runtime": _doubling(minutes)}


def _doubling(first: Callable[[Any, Any], float]) -> Amount:
    return lambda wildcards, input, attempt: int(first(wildcards, input) * 2 ** (attempt - 1))


# Files that are not there yet count as empty. Snakemake asks again just before the job starts.
def _megabytes(paths: Iterable[str]) -> float:
    return sum(path.stat().st_size for path in map(Path, paths) if path.is_file()) / 1e6


def _million_rows(split: Path) -> float:
    import pyarrow.parquet as pq  # a study that trains nothing starts without it

    return float(pq.read_metadata(split).num_rows / 1e6) if split.is_file() else 0


def _users_and_items(split: Path) -> tuple[int, int]:
    import pyarrow.parquet as pq

    if not split.is_file():
        return 0, 0
    table = pq.ParquetFile(split).read(["user_id", "item_id"])
    return len(table["user_id"].unique()), len(table["item_id"].unique())
