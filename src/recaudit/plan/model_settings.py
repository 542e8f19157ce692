"""Checking the models' own settings, which takes importing them and so torch.

Answers are kept on disk, under a digest of the settings and the model's code, so that only the
first run of a config pays for that import.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json, to_jsonable_python

from recaudit.config.problems import suggestion, validated
from recaudit.config.study import Study
from recaudit.core.files import atomic
from recaudit.core.fingerprint import code_digest, short_hash
from recaudit.core.settings import field_names
from recaudit.errors import InputError
from recaudit.models import registry
from recaudit.training.settings import Space

Overrides = dict[str, Any]


class Resolved(NamedTuple):
    settings: Overrides
    space: dict[str, Any]  # what a search tries


def resolve_settings(study: Study, cache: Path) -> dict[str, Resolved]:
    """Each trained model's overrides: its variant's own, over those of `training` that it has."""
    resolved: dict[str, Resolved] = {}
    known: list[str] = []
    for name in study.models:
        variant = study.variant(name)
        if (model := variant.model) is None:
            continue
        entry = registry.entry(model)
        shared = study.training if entry.neural else {}
        search = study.search if variant.search is None else variant.search
        if model in registry.BUILT_IN and not (variant.settings or shared or search):
            resolved[name] = Resolved({}, {})
            continue
        question = to_json(
            [model, variant.settings, shared, search, code_digest([entry.module, __name__])]
        )
        path = cache / f"{short_hash(question)}.json"
        if not path.exists():
            answer = _check(name, model, variant.settings, shared, search)
            with atomic(path) as scratch:
                scratch.write_bytes(to_json(answer))
        settings, space, keys = json.loads(path.read_bytes())
        if variant.search is True and not space:
            raise InputError(
                f"variants.{name}.search: {model} defines no space, or all of it is fixed. "
                "Give the "
                "settings to try, as in `search: {learning_rate: [0.001, 0.01]}`."
            )
        resolved[name] = Resolved(settings, space)
        known += keys if entry.neural else []
    for key in study.training:
        if known and key not in known:
            raise InputError(f"training.{key}: no selected model has it; {suggestion(key, known)}")
    return resolved


def _check(
    name: str, model: str, own: Overrides, shared: Overrides, search: bool | Space
) -> tuple[Overrides, dict[str, Any], list[str]]:
    """The overrides and the space in the types that the model wants, and all its settings'
    names."""
    model_class = registry.load(model)
    kind, keys = model_class.Settings, field_names(model_class.Settings)
    given = {key: value for key, value in shared.items() if key in keys} | own
    settings = to_jsonable_python(
        validated(kind, given, *(("variants", name) if own else ("training",)))
    )
    if search is True:
        defined = {key: values for key, values in model_class.SEARCH.items() if key not in given}
        search = validated(Space, defined, model, "SEARCH")

    def typed(key: str, value: Any) -> Any:
        return to_jsonable_python(
            validated(kind, given | {key: value}, "variants", name, "search")
        )[key]

    space = {
        key: _without_repeats([typed(key, one) for one in values])
        if isinstance(values, list)
        else {"low": typed(key, values.low), "high": typed(key, values.high), "log": values.log}
        for key, values in (search or {}).items()
    }
    return {key: settings[key] for key in sorted(given)}, space, keys


def _without_repeats(values: list[Any]) -> list[Any]:
    return [value for place, value in enumerate(values) if value not in values[:place]]
