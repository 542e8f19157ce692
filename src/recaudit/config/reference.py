"""Writes docs/config.md from the settings' own definitions: `make config-docs`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from recaudit.config.merging import merged_config
from recaudit.config.problems import Schema, alternatives
from recaudit.config.study import Study
from recaudit.core.files import atomic
from recaudit.groups.settings import GroupSettings
from recaudit.models import registry

_OPENING = """\
# Config reference

<!-- Written by `make config-docs`. Edit the descriptions in the code. -->

A study starts from the default `config.yaml`. Over it go the files named by `--configfile`, or else
a `config.yaml` in the working folder. Mappings are merged and lists are replaced. Relative paths
start at the working folder. The whole config is checked before any job starts, and an unknown key
is an error that suggests the nearest name.

```yaml
models: [Pop, LightGCN, SGL, SGL-weak]
seeds: [1]
training: {epochs: 50}                       # every neural model
variants:
  SGL: {model: SGL, learning_rate: 0.002}    # changes the built-in model
  SGL-weak: {model: SGL, ssl_weight: 0.005}  # adds another beside it
```

Names of datasets and models become folder names, so they cannot hold `/`, `\\`, `{` or `}`, or
start with a dot. Snakemake's `--config 'seeds=[1]'` also works, except for `k`: it refuses
one-letter keys.
"""
_TYPES = {"string": "text", "boolean": "true or false", "object": "mapping"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def reference(default_config: Path) -> str:
    schema = TypeAdapter(Study).json_schema()
    defaults = merged_config([default_config], {})
    for key, value in (defaults | {"ranges": GroupSettings().ranges}).items():
        schema["properties"][key]["default"] = value
    # The keys that every study sets come first.
    schema["properties"] = dict.fromkeys(defaults) | schema["properties"]
    parts = [_OPENING, *_sections("", schema, schema), "## Model settings\n"]
    parts.append("These are keys of a variant, and for neural models also of `training`.\n")
    for name in registry.BUILT_IN:
        parts.append(f"### {name}\n\n{_model_table(registry.load(name).Settings)}")
    return "\n".join(parts)


def _sections(place: str, schema: Schema, root: Schema) -> Iterator[str]:
    title = f"`{place}`" if place else "Top level"
    yield f"## {title}\n\n{_table(schema, root)}"
    for key, field in schema["properties"].items():
        path = f"{place}.{key}".lstrip(".")
        for option in alternatives(field, root):
            if "properties" in option:
                yield from _sections(path, option, root)
            elif isinstance(values := option.get("additionalProperties"), dict):
                for entry in alternatives(values, root):
                    if "properties" in entry:
                        yield from _sections(f"{path}.NAME", entry, root)


def _model_table(settings: type) -> str:
    if not fields(settings):
        return "No settings.\n"
    schema = TypeAdapter(settings).json_schema()
    return _table(schema, schema)


def _table(schema: Schema, root: Schema) -> str:
    rows = ["| key | type | default | meaning |", "| --- | --- | --- | --- |"]
    for key, field in schema["properties"].items():
        if "description" not in field:  # not a key, but where a variant's further keys go
            continue
        default = field.get("default")
        if default is None or ("$ref" in field and isinstance(default, dict)):
            shown = "required" if key in schema.get("required", ()) else ""
        else:
            shown = f"`{json.dumps(to_jsonable_python(default))}`"
        rows.append(f"| `{key}` | {_type(field, root)} | {shown} | {field['description']} |")
    return "\n".join(rows) + "\n"


def _type(field: Schema, root: Schema) -> str:
    names = []
    for option in alternatives(field, root):
        if "enum" in option:
            names += [f"`{choice}`" for choice in option["enum"]]
        elif (kind := option.get("type", "any")) != "null":
            bounds = [f"{sign} {option[key]}" for key, sign in _BOUNDS.items() if key in option]
            name = "list" if kind == "array" else _TYPES.get(kind, kind)
            names.append(f"{name} {', '.join(bounds)}".rstrip())
    return " or ".join(names)


if __name__ == "__main__":
    with atomic(Path(sys.argv[1])) as scratch:
        scratch.write_text(reference(Path("config.yaml")), encoding="utf-8")
