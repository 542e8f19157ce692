"""What earlier releases left and did not record: their files, and their models' defaults."""

from pathlib import Path
from typing import Any

from recaudit.core.record import stored_format

_NEURAL = {"loss": "original", "validate_every": 1, "averaging": 0.0, "patience": 20}
# The defaults that have changed since a results format's first release, by model.
_FORMER_DEFAULTS: dict[int, dict[str, dict[str, Any]]] = {
    2: {
        "ItemKNN": {"k": 100, "shrink": 30.0, "alpha": 0.5},
        "EASE": {"reg_weight": 400.0},
        "NNCF": {
            **_NEURAL,
            "patience": 10,
            "averaging": 0.8,
            "learning_rate": 0.008,
            "batches_per_epoch": 20,
            "neigh_embedding_size": 32,
            "mlp_hidden_size": [64, 32, 16],
        },
        "DMF": {
            **_NEURAL,
            "min_epochs": 100,
            "patience": 25,
            "batches_per_epoch": 20,
            "user_hidden_size_list": [64, 64],
            "item_hidden_size_list": [64, 64],
            "input_dropout": 0.0,
        },
        "NeuMF": {
            **_NEURAL,
            "patience": 8,
            "averaging": 0.8,
            "learning_rate": 0.002,
            "batches_per_epoch": 40,
            "mlp_embedding_size": 64,
            "mlp_hidden_size": [128, 64],
            "dropout_prob": 0.1,
        },
        "LightGCN": {**_NEURAL, "patience": 30, "reg_weight": 1e-3},
        "NGCF": {
            **_NEURAL,
            "learning_rate": 0.005,
            "batches_per_epoch": 5,
            "hidden_size_list": [64, 64, 64],
            "reg_weight": 1e-5,
        },
        "SGL": {
            **_NEURAL,
            "min_epochs": 40,
            "batches_per_epoch": 5,
            "n_layers": 3,
            "ssl_weight": 0.01,
            "ssl_sample": None,
            "reg_weight": 1e-5,
        },
        "DGCF": {**_NEURAL, "learning_rate": 0.01, "reg_weight": 1e-3},
    },
    1: {
        "ItemKNN": {"shrink": 0.0},
        "NNCF": {
            "learning_rate": 0.003,
            "batches_per_epoch": 40,
            "num_conv_kernel": 128,
            "mlp_hidden_size": [128, 64, 32, 16],
        },
    },
}
_TABLES = (
    *("overall", "groups", "disparity", "notions", "comparisons", "families", "popularity"),
    *("profiles", "health", "mitigation", "data"),
)
_PREPARED = ("interactions", "ledger", "groups", "intake", "accounting")


def former_defaults(results_format: int, model: str) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for version in sorted(_FORMER_DEFAULTS, reverse=True):
        if version >= results_format:
            defaults |= _FORMER_DEFAULTS[version].get(model, {})
    return defaults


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
