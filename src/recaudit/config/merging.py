"""Where a study's config comes from."""

from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from recaudit.errors import InputError


def merged_config(files: list[Path], overrides: dict[str, Any]) -> dict[str, Any]:
    """Later sources win. As in Snakemake, mappings are merged and lists are replaced."""
    config: dict[str, Any] = {}
    for source in [*map(_read, files), overrides]:
        update_config(config, source)
    return config


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            values = yaml.safe_load(file) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys and values, such as `seeds: [1, 2]`")
    return values
