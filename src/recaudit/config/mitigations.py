"""What a study needs in order to judge its mitigations."""

from recaudit.config.study import Study, Variant
from recaudit.errors import InputError


def completed(study: Study) -> Study:
    """Add each mitigation's grouping and plain model, where the study lacks them."""
    for name, mitigation in study.mitigations.items():
        if mitigation.columns not in study.groupings.values():
            study = study.model_copy(update={"groups": (*study.groups, mitigation.columns)})
        if study.plain_model_of(name) is None:
            study = _with_plain_model(study, name)
    return study


def _with_plain_model(study: Study, name: str) -> Study:
    variant: Variant = study.variants[name]
    model = study.model_of(name)
    taken = {other.casefold() for other in (*study.models, *study.variants)}
    plain = f"{name}-plain" if variant.model_extra or model.casefold() in taken else model
    if plain.casefold() in taken:
        raise InputError(
            f"variants.{name}: its plain model needs the name {plain!r}, which is taken"
        )
    at = study.models.index(name)
    return study.model_copy(
        update={
            "models": [*study.models[:at], plain, *study.models[at:]],
            "variants": study.variants | {plain: variant.model_copy(update={"mitigation": None})},
        }
    )
