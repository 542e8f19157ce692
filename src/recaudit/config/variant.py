"""One entry of `variants`."""

from dataclasses import dataclass, field
from typing import Any

from recaudit.core.settings import Strict, field_names, setting
from recaudit.datasets.settings import OwnLists
from recaudit.lists.settings import Reranking
from recaudit.models.registry import Family
from recaudit.training.mitigations.settings import Mitigation
from recaudit.training.settings import Space, Tuning


@dataclass(frozen=True, kw_only=True)
class Variant(Strict):
    """A model with its own settings as further keys, or lists from another system or run."""

    model: str | None = setting(None, "A built-in name, `recbole:NAME` or `package.module:Class`.")
    recommendations: OwnLists | None = setting(None, "Your own top-K lists, in place of a model.")
    validation: OwnLists | None = setting(None, "The same system's lists for the validation rows.")
    rerank: Reranking | None = setting(None, "Lists made from another run's; see mitigation.md.")
    mitigation: Mitigation | None = setting(
        None, "Train the model so as to close a gap; see mitigation.md."
    )
    search: bool | Space | None = setting(
        None, "Tune the model's own space, or these settings: each a list or a range."
    )
    tuning: Tuning | None = setting(None, "Replaces the study's `tuning` here.")
    family: Family | None = setting(None, "Overrides the model's own. Supplied lists are `other`.")
    settings: dict[str, Any] = field(default_factory=dict)  # every other key

    def __post_init__(self) -> None:
        if sum(one is not None for one in (self.model, self.recommendations, self.rerank)) != 1:
            raise ValueError("give exactly one of `model`, `recommendations` and `rerank`")
        training = [
            *self.settings,
            *(key for key in ("mitigation", "search", "tuning") if getattr(self, key)),
        ]
        if self.model is None and training:
            raise ValueError(f"these lists are not trained, so remove {', '.join(training)}")
        if self.validation and self.validation.time:
            raise ValueError("`validation` has one list for each user, so remove its `time`")
        if self.validation and not self.recommendations:
            raise ValueError("`validation` goes with `recommendations`")
        if self.mitigation and (reason := self.mitigation.unsuitable_for(self.model or "")):
            raise ValueError(f"mitigation {self.mitigation.method!r} cannot be used: {reason}")


def gather_settings(keys: Any) -> Any:
    if not isinstance(keys, dict):
        return keys
    own = {key: keys[key] for key in field_names(Variant) if key in keys and key != "settings"}
    return own | {"settings": {key: value for key, value in keys.items() if key not in own}}
