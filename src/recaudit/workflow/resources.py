"""Memory and time for each job, and the totals that a local run may use."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet as pq
from snakemake.utils import available_cpu_count

from recaudit.models import registry

# Relative training times. The slowest start first, so that no core ends up waiting for one.
_COST = {"NNCF": 12, "DGCF": 10, "SGL": 8, "NGCF": 4}
_EASE_MB_PER_ITEM_PAIR = 14e-6  # three float32 matrices, and room to spare

Amount = Callable[..., int]


def needs(
    mem_mb: int = 1000, minutes: int = 10, *, mem_per_mb: float = 40, minutes_per_mb: float = 0.1
) -> dict[str, Amount]:
    """A rule's `resources`: a base plus a rate for each MB of input, doubled on each retry."""
    return {
        "mem_mb": _doubling(lambda _, input: mem_mb + mem_per_mb * _megabytes(input)),
        "runtime": _doubling(lambda _, input: minutes + minutes_per_mb * _megabytes(input)),
    }


def training_needs(model_of: Callable[[str], str], base_mb: int) -> dict[str, Amount]:
    """The same for training, from the model and the number of rows in the split."""

    def memory(wildcards: Any, input: Any) -> float:
        split = Path(input.split)
        dense = _items(split) ** 2 if model_of(wildcards.model) == "EASE" else 0
        return base_mb + 600 * _million_rows(split) + _EASE_MB_PER_ITEM_PAIR * dense

    def minutes(wildcards: Any, input: Any) -> float:
        return 20 + 20 * cost(model_of(wildcards.model)) * _million_rows(Path(input.split))

    return {"mem_mb": _doubling(memory), "runtime": _doubling(minutes)}


def cost(model: str) -> int:
    """How long a model trains, relative to the closed-form ones."""
    return _COST.get(model, 2 if registry.entry(model).neural else 1)


def local_totals(cores: int) -> dict[str, int]:
    """What this machine can give. More jobs than cores would only take turns and fill memory."""
    return {
        "_cores": min(cores, available_cpu_count()),
        "mem_mb": psutil.virtual_memory().total // 10**6,
    }


def _doubling(first: Callable[[Any, Any], float]) -> Amount:
    return lambda wildcards, input, attempt: int(first(wildcards, input) * 2 ** (attempt - 1))


# Files that are not there yet count as empty. Snakemake asks again just before the job starts.
def _megabytes(paths: Iterable[str]) -> float:
    return sum(path.stat().st_size for path in map(Path, paths) if path.is_file()) / 1e6


def _million_rows(split: Path) -> float:
    return float(pq.read_metadata(split).num_rows / 1e6) if split.is_file() else 0


def _items(split: Path) -> int:
    if not split.is_file():
        return 0
    return len(pq.ParquetFile(split).read(["item_id"])["item_id"].unique())
