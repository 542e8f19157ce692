"""Audit all runs of one dataset."""

from pathlib import Path
from typing import Any

from pydantic import validate_call

from recaudit.auditing.tables import audit_dataset
from recaudit.files import atomic
from recaudit.steps._evidence import read_evidence


def run(*, dataset: str, k: list[int], tables: list[Path], **runs: Any) -> None:
    """Each of `tables` is named for its table, and `runs` are the arguments of `read_evidence`."""
    evidence = validate_call(read_evidence)(**runs)
    print(
        f"{dataset}: auditing {len(evidence.runs)} models on {len(evidence.users):,} users",
        flush=True,
    )
    found = audit_dataset(dataset, evidence, k)._asdict()
    for path in tables:
        with atomic(path) as scratch:
            found[path.stem].write_parquet(scratch)
