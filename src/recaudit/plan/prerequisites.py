"""What a study needs in order to judge its remedies, and has not listed."""

from dataclasses import replace

from recaudit.config.study import Study
from recaudit.errors import InputError
from recaudit.groups.settings import columns_of


def completed(study: Study) -> Study:
    """Add each remedy's grouping and parents, and what the representation study reads."""
    if wanted := study.representation:
        study = study.with_grouping(columns_of(wanted.group))
        if wanted.model not in study.models:
            study = replace(study, models=[*study.models, wanted.model])
    waiting = list(study.models)
    while waiting:
        variant = study.variant(name := waiting.pop(0))
        if variant.mitigation:
            study = study.with_grouping(variant.mitigation.columns)
            if plain_model(study, name) is None:
                study = _with_plain_model(study, name)
        if variant.rerank:
            absent = [one for one in variant.rerank.parents if one not in study.models]
            study, waiting = _before(study, name, absent), waiting + absent
            if variant.rerank.group:
                study = study.with_grouping(columns_of(variant.rerank.group))
    return study


def plain_model(study: Study, name: str) -> str | None:
    """The selected model that differs from this variant only in having no mitigation."""
    wanted = replace(study.variant(name), mitigation=None, family=None)
    alike = (one for one in study.models if replace(study.variant(one), family=None) == wanted)
    return next(alike, None)


def _with_plain_model(study: Study, name: str) -> Study:
    variant = study.variant(name)
    model = str(variant.model)
    taken = {other.casefold() for other in (*study.models, *study.variants)}
    plain = f"{name}-plain" if variant.settings or model.casefold() in taken else model
    if plain.casefold() in taken:
        raise InputError(
            f"variants.{name}: its plain model needs the name {plain!r}, which is taken"
        )
    variants = study.variants | {plain: replace(variant, mitigation=None)}
    return _before(replace(study, variants=variants), name, [plain])


def _before(study: Study, name: str, added: list[str]) -> Study:
    at = study.models.index(name)
    try:
        return replace(study, models=[*study.models[:at], *added, *study.models[at:]])
    except ValueError as error:
        raise InputError(f"variants.{name}: {error}") from error
