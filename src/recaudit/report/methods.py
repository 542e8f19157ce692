"""How a study was run: its protocol, a methods paragraph, and each model's provenance."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from recaudit.auditing.settings import AuditSettings
from recaudit.datasets.settings import Core, Filters, Split
from recaudit.group_names import ALL
from recaudit.report.results import MARKED, METRICS, Results, distinct
from recaudit.report.wording import count, listing, span

Records = Mapping[str, Sequence[Mapping[str, Any]]]  # each model's run.json, one for each seed


@dataclass(frozen=True)
class Protocol:
    filters: Filters
    split: Split | None  # None where the source fixes it


def paragraph(results: Results, protocol: Protocol, records: Records, audit: AuditSettings) -> str:
    """One dataset's methods, to paste into a paper."""
    overall = results["overall"]
    users, seeds = overall["users"][0], overall["seeds"][0]
    kept = results["data"].filter(grouping=ALL, stage="kept")
    steps = listing(["merging repeated user-item pairs", *_filters(protocol.filters)])
    lengths = listing([str(k) for k in distinct(overall["k"])])
    over_seeds = f", and each user's scores were averaged over {seeds} seeds" if seeds > 1 else ""
    source = "studentised permutations, checked against their normal limit,"
    if users > audit.permutation_limit:
        source = "draws from the normal limit of the studentised permutation distribution"
    sentences = [
        f"We audited {listing(list(records))} on {results.datasets[0]} with recaudit.",
        f"After {steps}, the data held {count(int(kept['rows'].sum()), 'interaction')} by "
        f"{count(int(kept['users'].sum()), 'user')}, of whom {users:,} had test items and were "
        "evaluated.",
        _split(protocol.split),
        *_training(records),
        f"We computed {listing(list(METRICS.values()))} at k = {lengths} for each user"
        f"{over_seeds}; {results.score} was the primary metric.",
        f"Users were grouped by {listing(results.groupings)}. A group's gap is its mean minus that "
        "of all other users with a known value, with a 95% interval from a skew-corrected "
        "approximation to the Bayesian bootstrap.",
        f"Gaps were tested with {audit.draws:,} {source} and corrected by Westfall-Young step-down "
        f"over all models and groups, at a family-wise level of {audit.alpha:g} for each metric "
        "and k.",
        f"A gap whose interval lay within {audit.margin * 100:g}% of the other users' mean was "
        f"called equivalent, and groups of fewer than {audit.min_users} users were not judged.",
        "Adjusted gaps hold profile size and mainstreamness fixed by analysis of covariance.",
    ]
    for model, health in (
        overall.filter("flagged").select("model", "health").unique().sort("model").rows()
    ):
        sentences.append(f"{model} did not train well in at least one seed ({health}).")
    return " ".join(sentences)


def _filters(filters: Filters) -> Iterator[str]:
    if filters.min_rating is not None:
        yield f"keeping ratings of {filters.min_rating:g} or more"
    if sample := filters.sample:
        unit = "whole users" if sample.by == "user" else "single rows"
        yield f"sampling {unit} up to {sample.rows:,} rows (seed {sample.seed})"
    core = filters.k_core
    if isinstance(core, Core):
        yield f"keeping users with at least {core.user} items and items with {core.item} users"
    elif core > 1:
        yield f"taking the {core}-core"


def _split(split: Split | None) -> str:
    if split is None:
        return "The split into training, validation and test data came with the dataset."
    if split.method == "leave-one-out":
        return "For each user, one interaction was held out for testing and one for validation."
    parts = (1 - split.valid - split.test, split.valid, split.test)
    shares = "/".join(f"{100 * share:g}" for share in parts)
    order = "at random" if split.method == "random" else "in time order"
    return (
        f"Each user's interactions were split {shares} {order} into training, validation and test."
    )


def _training(records: Records) -> Iterator[str]:
    trained = [runs[0] for runs in records.values() if runs[0]["health"]]
    if any(run["health"]["stopped"] != "closed form" for run in trained):
        yield "Iterative models kept the epoch with the best validation NDCG@10."
    if trained and (negatives := trained[0]["evaluation"]["negatives"]):
        yield f"Each test item was ranked among {negatives} uniformly sampled negatives."
    elif trained:
        yield "Models ranked all items outside the user's training and validation data."
    if supplied := [model for model, runs in records.items() if not runs[0]["health"]]:
        yield f"The lists of {listing(supplied)} were supplied, not trained here."


def provenance(results: Results, records: Records) -> list[dict[str, str]]:
    """One row for each model. Its numbers span the seeds."""
    models = results["overall"].unique("model", maintain_order=True)
    rows = []
    for model, marked, family, health in models.select(
        pl.col("model").alias("name"), MARKED, "family", "health"
    ).rows():
        runs, checks = records[model], results["health"].filter(model=model)
        iterative = checks.filter(pl.col("stopped") != "closed form")
        rows.append(
            {
                "model": marked,
                "family": family,
                "health": health,
                "epochs": _span(iterative["epochs"], "d"),
                "kept": _span(iterative["best_epoch"], "d"),
                "valid": _span(checks["valid_ndcg"], f".{results.digits}f"),
                "seconds": _span(
                    pl.Series([run.get("seconds") for run in runs], dtype=pl.Float64), ",.1f"
                ),
                "device": ", ".join(sorted({run.get("device") or "–" for run in runs})),
                "settings": pairs({"model": runs[0]["model"], **_settings(runs[0])}),
            }
        )
    return rows


def _settings(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """For supplied lists, the counts of what was cleaned; their settings are only a local path."""
    return dict(record.get("lists") or record["settings"])


def _span(values: pl.Series, format: str) -> str:
    return span(values.drop_nulls(), format) if values.count() else "–"


def pairs(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in settings.items())


def versions(records: Records) -> str:
    used = {item for runs in records.values() for run in runs for item in run["versions"].items()}
    return ", ".join(f"{library} {version}" for library, version in sorted(used))


def checksums(records: Records) -> list[tuple[int, str]]:
    return sorted(
        {(run["seed"], run["data_checksum"]) for runs in records.values() for run in runs}
    )
