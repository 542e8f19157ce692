"""What earlier releases left and did not record: their files, and their models' defaults."""

from pathlib import Path
from typing import Any

from recaudit.core.record import stored_format

# The defaults that have changed since, by results format and model.
FORMER_DEFAULTS: dict[int, dict[str, dict[str, Any]]] = {
    1: {
        "ItemKNN": {"shrink": 0.0},
        "NNCF": {
            "learning_rate": 0.003,
            "batches_per_epoch": 40,
            "num_conv_kernel": 128,
            "mlp_hidden_size": [128, 64, 32, 16],
        },
    }
}
_TABLES = (
    *("overall", "groups", "disparity", "notions", "comparisons", "families", "popularity"),
    *("profiles", "health", "mitigation", "data"),
)
_PREPARED = ("interactions", "ledger", "groups", "intake", "accounting")


def format_1_outputs() -> list[str]:
    """What a study of format 1, which had no receipts, wrote here, apart from its runs."""
    records = Path("results/runs").glob("*/*/seed-*/run.json")
    datasets = {record.parts[2] for record in records if stored_format(record) == 1}
    if not datasets:
        return []
    paths = [Path("results/summary.txt")]
    paths += [Path(f"results/{name}.{kind}") for name in _TABLES for kind in ("csv", "parquet")]
    for name in ("interactions.txt", "users.txt"):
        paths += Path("data/extracted").glob(f"*/{name}")
    for dataset in datasets:
        paths += [Path("results/datasets", dataset, f"{name}.parquet") for name in _TABLES]
        paths += [Path("data/prepared", dataset, f"{name}.parquet") for name in _PREPARED]
        paths += Path("data/prepared", dataset, "splits").glob("seed-*.parquet")
        # These and the page were made only for the default target.
        folders = (Path("results", kind, dataset) for kind in ("figures", "tables"))
        paths += [folder for folder in folders if (folder / ".snakemake_timestamp").exists()]
    page = Path("results/report.html")
    if page.is_file() and b'class="brand">recaudit<' in page.read_bytes():
        paths.append(page)
    return [str(path) for path in paths if path.exists()]
