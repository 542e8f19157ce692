"""Memory, time, cores and GPUs for each job."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any


def needs(
    mem_mb: int = 1000, minutes: int = 10, *, mem_per_mb: float = 40, minutes_per_mb: float = 0.1
) -> dict[str, Callable[..., int]]:
    """A rule's `resources`: a base plus a rate for each MB of input, doubled on each retry."""

    def grown(base: float, rate: float) -> Callable[..., int]:
        def amount(wildcards: Any, input: Any, attempt: int) -> int:
            return int((base + rate * megabytes(input)) * 2 ** (attempt - 1))

        return amount

    return {"mem_mb": grown(mem_mb, mem_per_mb), "runtime": grown(minutes, minutes_per_mb)}


def megabytes(paths: Any) -> float:
    """Files that are not there yet count as empty; Snakemake asks again once they are."""
    return sum(path.stat().st_size for path in map(Path, paths) if path.is_file()) / 1e6


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))
