"""Where a study's config comes from."""

import re
from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from recaudit.errors import InputError


def own_config_file(but: Path | None = None) -> Path | None:
    """The working folder's `config.yaml`, also as editors and other habits name it."""
    found = [
        path
        for path in sorted(Path().glob("[cC][oO]*"))
        if re.fullmatch(r"config\.ya?ml(\.txt)?", path.name, re.IGNORECASE)
        and path.is_file()
        and not (but and path.samefile(but))
    ]
    if len(found) > 1:
        raise InputError(
            f"{Path.cwd()} holds both {found[0]} and {found[1]}. Remove one, or name the one to "
            "use with `--configfile`."
        )
    return found[0] if found else None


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
