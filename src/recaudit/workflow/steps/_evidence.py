"""Opening one dataset's runs for the audit."""

from itertools import product
from pathlib import Path

import polars as pl

from recaudit.auditing.catalogue import Catalogue, Split
from recaudit.auditing.evidence import Evidence, Run
from recaudit.auditing.groupings import align
from recaudit.auditing.settings import AuditSettings
from recaudit.core.record import read_record


def read_evidence(
    *,
    models: list[str],
    seeds: list[int],
    settings: AuditSettings,
    groups: Path,
    splits: list[Path],
    recommendations: list[Path],
    metrics: list[Path],
    records: list[Path],
) -> Evidence:
    """The runs' files come by model and then by seed."""
    runs: dict[str, dict[int, Run]] = {model: {} for model in models}
    files = zip(product(models, seeds), recommendations, metrics, records, strict=True)
    for (model, seed), lists, scores, record in files:
        runs[model][seed] = Run(_scan(lists), _scan(scores), read_record(record))
    catalogue = Catalogue.of(_scan(splits[0]))
    users = catalogue.users.categories
    by_seed = {
        s: Split.of(_scan(path), catalogue) for s, path in sorted(zip(seeds, splits, strict=True))
    }
    return Evidence(runs, catalogue, by_seed, align(_scan(groups).collect(), users), settings)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False)
