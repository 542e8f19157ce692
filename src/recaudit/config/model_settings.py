"""Checking the models' own settings, which takes importing them and so torch.

Answers are kept on disk, under a digest of the settings and the model's code, so that only the
first run of a config pays for that import.
"""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic_core import to_json, to_jsonable_python

from recaudit.config.problems import suggestion, validated
from recaudit.config.study import Study
from recaudit.errors import InputError
from recaudit.files import atomic
from recaudit.models import registry
from recaudit.workflow.digests import code_digest

Values = dict[str, Any]


def resolve_settings(study: Study, cache: Path) -> dict[str, Values]:
    """Each trained model's overrides: its variant's own, over those of `training` that it has."""
    resolved: dict[str, Values] = {}
    known: list[str] = []
    for name in study.trained:
        model = study.model_of(name)
        entry = registry.entry(model)
        own = (study.variants[name].model_extra or {}) if name in study.variants else {}
        shared = study.training if entry.neural else {}
        if model in registry.BUILT_IN and not own and not shared:
            resolved[name] = {}
            continue
        question = to_json([model, own, shared, code_digest([entry.module, __name__])])
        path = cache / f"{hashlib.sha256(question).hexdigest()}.json"
        if not path.exists():
            answer = _check(name, model, own, shared)
            with atomic(path) as scratch:
                scratch.write_bytes(to_json(answer))
        resolved[name], keys = json.loads(path.read_bytes())
        known += keys if entry.neural else []
    for key in study.training:
        if known and key not in known:
            raise InputError(f"training.{key}: no selected model has it; {suggestion(key, known)}")
    return resolved


def _check(name: str, model: str, own: Values, shared: Values) -> tuple[Values, list[str]]:
    """The overrides in the types that the model wants, and the names of all its settings."""
    kind = registry.load(model).Settings
    keys = [field.name for field in fields(kind)]
    given = {key: value for key, value in shared.items() if key in keys} | own
    place = ("variants", name) if own else ("training",)
    settings = to_jsonable_python(validated(kind, given, *place))
    return {key: settings[key] for key in sorted(given)}, keys
