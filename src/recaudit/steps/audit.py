"""Audit all runs of one dataset."""

from itertools import product
from pathlib import Path

import polars as pl

from recaudit.auditing.catalogue import Catalogue, Split
from recaudit.auditing.evidence import Evidence, Run
from recaudit.auditing.groupings import align
from recaudit.auditing.settings import AuditSettings
from recaudit.auditing.tables import audit_dataset
from recaudit.files import atomic
from recaudit.runs import read_record


def run(
    *,
    dataset: str,
    models: list[str],
    seeds: list[int],
    k: list[int],
    settings: AuditSettings,
    groups: Path,
    splits: list[Path],
    recommendations: list[Path],
    metrics: list[Path],
    records: list[Path],
    tables: list[Path],
) -> None:
    """The runs' files come by model and then by seed. Each of `tables` is named for its table."""
    runs: dict[str, dict[int, Run]] = {model: {} for model in models}
    files = zip(product(models, seeds), recommendations, metrics, records, strict=True)
    for (model, seed), lists, scores, record in files:
        runs[model][seed] = Run(_scan(lists), _scan(scores), read_record(record))
    catalogue = Catalogue.of(_scan(splits[0]))
    users = catalogue.users.categories
    print(f"{dataset}: auditing {len(models)} models on {len(users):,} users", flush=True)
    by_seed = {
        s: Split.of(_scan(path), catalogue) for s, path in sorted(zip(seeds, splits, strict=True))
    }
    evidence = Evidence(runs, catalogue, by_seed, align(_scan(groups).collect(), users), settings)
    found = audit_dataset(dataset, evidence, k)._asdict()
    for path in tables:
        with atomic(path) as scratch:
            found[path.stem].write_parquet(scratch)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False)
