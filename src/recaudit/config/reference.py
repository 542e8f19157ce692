"""Writes docs/config.md from the settings' own definitions: `make config-docs`."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from recaudit.config.merging import merged_config
from recaudit.config.problems import Schema, alternatives
from recaudit.config.study import Study
from recaudit.core.files import atomic
from recaudit.datasets.settings import ItemRows
from recaudit.groups.settings import GroupSettings
from recaudit.models import registry
from recaudit.models.settings import Training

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
Row = tuple[str, str, str]  # a key's type, default and meaning
_HEAD = ("key", "type", "default", "meaning")
_TYPES = {"string": "text", "boolean": "boolean", "object": "mapping"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


class _Mapping(NamedTuple):
    path: str
    lead: str
    schema: Schema


def reference(default_config: Path) -> str:
    schema = TypeAdapter(Study).json_schema()
    defaults = merged_config([default_config], {})
    for key, value in (defaults | {"ranges": GroupSettings().ranges}).items():
        schema["properties"][key]["default"] = value
    # The keys that every study sets come first.
    schema["properties"] = dict.fromkeys(defaults) | schema["properties"]
    sections = [_OPENING, _section("Top level", "", schema, schema)]
    alike: dict[str, list[_Mapping]] = {}  # keys with the same settings share a section
    for mapping in _mappings("", schema, schema):
        alike.setdefault(mapping.schema["title"], []).append(mapping)
    for mappings in alike.values():
        title = " and ".join(f"`{one.path}`" for one in mappings)
        leads = [one.lead for one in mappings]
        if len(mappings) > 1:
            leads = [f"- `{one.path}`: {one.lead}" for one in mappings]
        sections.append(_section(title, "\n".join(leads), mappings[0].schema, schema))
    return "\n".join([*sections, _files(), *_models()])


def _mappings(place: str, schema: Schema, root: Schema) -> Iterator[_Mapping]:
    for key, field in schema["properties"].items():
        path = f"{place}.{key}".lstrip(".")
        for option in alternatives(field, root):
            if "properties" in option:
                yield _Mapping(
                    path, field["description"] if _is_section(field, root) else "", option
                )
                yield from _mappings(path, option, root)
            elif isinstance(values := option.get("additionalProperties"), dict):
                for entry in alternatives(values, root):
                    if "properties" in entry:
                        yield _Mapping(f"{path}.NAME", "", entry)
                        yield from _mappings(f"{path}.NAME", entry, root)


def _is_section(field: Schema, root: Schema) -> bool:
    """Is it a mapping of settings and nothing else? Then its section describes it."""
    options = [one for one in alternatives(field, root) if one.get("type") != "null"]
    return all("properties" in one for one in options)


def _section(title: str, lead: str, schema: Schema, root: Schema) -> str:
    rows = _rows(schema, root)
    if "path" in rows:
        shared = _rows_of(ItemRows)
        rows = {key: row for key, row in rows.items() if row != shared.get(key)}
        lead += "\n\nThe [file keys](#file-keys), and:"
    return "\n\n".join(filter(None, [f"## {title}", lead, _table(_HEAD, rows)]))


def _files() -> str:
    lead = "Every file takes these. `user` and `item` need such ids, and `item_separator` both."
    return f"## File keys\n\n{lead}\n\n{_table(_HEAD, _rows_of(ItemRows))}"


def _models() -> Iterator[str]:
    models = {name: _rows_of(registry.load(name).Settings) for name in registry.BUILT_IN}
    shared = _rows_of(Training)
    neural = {name: rows for name, rows in models.items() if shared.keys() <= rows.keys()}
    yield "## Model settings\n"
    yield "These are keys of a variant, and for neural models also of `training`.\n"
    yield "### Every neural model\n"
    yield _table(("key", "type", "meaning"), {k: (row[0], row[2]) for k, row in shared.items()})
    defaults = {key: [rows[key][1] for rows in neural.values()] for key in shared}
    yield _table(("default", *neural), {key: row for key, row in defaults.items() if any(row)})
    # A setting that several models have stands once, with each one's default.
    own: dict[tuple[str, str, str], dict[str, list[str]]] = {}
    for name, rows in models.items():
        for key, (kind, default, meaning) in rows.items():
            if name not in neural or key not in shared:
                own.setdefault((key, kind, meaning), {}).setdefault(default, []).append(name)
    yield "### Each model's own\n"
    lines = [
        (f"`{key}`", kind, "; ".join(f"{', '.join(by)} {one}" for one, by in used.items()), meaning)
        for (key, kind, meaning), used in own.items()
    ]
    yield _markdown(("key", "type", "model and default", "meaning"), lines)


def _rows_of(settings: type) -> dict[str, Row]:
    schema = TypeAdapter(settings).json_schema()
    return _rows(schema, schema)


def _rows(schema: Schema, root: Schema) -> dict[str, Row]:
    rows = {}
    for key, field in schema.get("properties", {}).items():
        # With no description it is not a key, but where a variant's further keys go.
        if "description" not in field or _is_section(field, root):
            continue
        if (default := field.get("default")) is None:
            shown = "required" if key in schema.get("required", ()) else ""
        else:
            shown = f"`{json.dumps(to_jsonable_python(default))}`"
        rows[key] = _type(field, root), shown, field["description"]
    return rows


def _table(head: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    return _markdown(head, [(f"`{key}`", *row) for key, row in rows.items()])


def _markdown(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (" | ".join(cell.replace("|", "\\|") for cell in row) for row in rows)
    return "\n".join([" | ".join(head), "|".join(["---"] * len(head)), *lines]) + "\n"


def _type(field: Schema, root: Schema) -> str:
    names = []
    for option in alternatives(field, root):
        if "enum" in option:
            names += [f"`{choice}`" for choice in option["enum"]]
        elif (kind := option.get("type", "any")) != "null":
            bounds = [f"{sign}{option[key]}" for key, sign in _BOUNDS.items() if key in option]
            name = "list" if kind == "array" else _TYPES.get(kind, kind)
            names.append(f"{name} {', '.join(bounds)}".rstrip())
    return " or ".join(names)


if __name__ == "__main__":
    with atomic(Path(sys.argv[1])) as scratch:
        scratch.write_text(reference(Path("config.yaml")), encoding="utf-8")
