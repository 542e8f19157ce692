"""The whole config."""

import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from recaudit.auditing.settings import AuditSettings
from recaudit.config.problems import suggestion
from recaudit.datasets.settings import OwnLists
from recaudit.datasets.study import DataSettings
from recaudit.mitigation.settings import Mitigation
from recaudit.models import registry
from recaudit.training.evaluation import Evaluation


def _check_folder_name(name: str) -> None:
    usable = name.isprintable() and name == name.strip() and 0 < len(name.encode()) <= 100
    if not usable or name.startswith(".") or re.search(r"[/\\{}]", name):
        raise ValueError(
            f"{name!r} cannot name a folder: use up to 100 bytes, none of / \\ {{ }}, no dot at "
            "the start and no space at either end"
        )


class Variant(BaseModel):
    """A model with its own settings as further keys, or lists from another system."""

    model_config = ConfigDict(frozen=True, extra="allow")

    model: str | None = Field(
        default=None, description="A built-in name, `recbole:NAME` or `package.module:Class`."
    )
    recommendations: OwnLists | None = Field(
        default=None, description="Your own top-K lists, in place of a model."
    )
    mitigation: Mitigation | None = Field(
        default=None, description="Train the model so as to close a gap; see mitigation.md."
    )

    @model_validator(mode="after")
    def _is_model_or_lists(self) -> Self:
        if (self.model is None) == (self.recommendations is None):
            raise ValueError("give exactly one of `model` and `recommendations`")
        if self.recommendations and self.model_extra:
            raise ValueError(f"own lists are not trained, so remove {', '.join(self.model_extra)}")
        if self.mitigation and (reason := self.mitigation.unsuitable_for(self.model or "")):
            raise ValueError(f"mitigation {self.mitigation.method!r} cannot be used: {reason}")
        return self


class Study(DataSettings):
    models: list[str] = Field(min_length=1, description="Built-in names, or keys of `variants`.")
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        min_length=1, description="A seed fixes the split and the training."
    )
    k: list[Annotated[int, Field(ge=1)]] = Field(
        min_length=1, description="List lengths to score, up to `evaluation.depth`."
    )
    variants: dict[str, Variant] = Field(
        default={}, description="Further models by name. One may take a built-in model's name."
    )
    training: dict[str, Any] = Field(
        default={},
        description="Settings, such as `epochs`, for every neural model that has them. A "
        "variant's own settings win.",
    )
    evaluation: Evaluation = Field(default=Evaluation(), description="What the models rank.")
    audit: AuditSettings = Field(default=AuditSettings(), description="How gaps get verdicts.")
    device: str = Field(
        default="auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="Where neural models train: `auto`, `cpu`, `cuda` or `cuda:N`.",
    )
    jobs_per_gpu: int = Field(
        default=1, ge=1, description="Training jobs that may share one local GPU."
    )

    @field_validator("datasets", "models")
    @classmethod
    def _name_folders(cls, names: list[str]) -> list[str]:
        for name in names:
            _check_folder_name(name)
        return names

    @field_validator("datasets", "models", "seeds", "k")
    @classmethod
    def _no_repeats(cls, values: list[Any]) -> list[Any]:
        # Names become folders, and some file systems ignore case.
        text, count = Counter(str(value).casefold() for value in values).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{text!r} is listed {count} times")
        return values

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if max(self.k) > self.evaluation.depth:
            raise ValueError(
                f"k: {max(self.k)} is more than the {self.evaluation.depth} items stored for each "
                "user; raise `evaluation.depth`, which retrains the models"
            )
        for name in self.own_lists:
            self.check_lists(name)
            if self.evaluation.negatives:
                raise ValueError(
                    f"variants.{name}: own lists rank all items, so they cannot be compared under "
                    "`evaluation.negatives`; remove one of the two"
                )
        for name in self.trained:
            model = self.model_of(name)
            if model not in registry.BUILT_IN and ":" not in model:
                place, variants = (f"variants.{name}.model", [])
                if name not in self.variants:
                    place, variants = "models", list(self.variants)
                hint = suggestion(model, [*registry.BUILT_IN, *variants])
                raise ValueError(f"{place}: unknown model {model!r}; {hint}")
        return self

    @property
    def _selected(self) -> dict[str, Variant]:
        return {name: self.variants[name] for name in self.models if name in self.variants}

    @property
    def own_lists(self) -> dict[str, OwnLists]:
        """The selected variants that bring their own lists, with each one's file."""
        return {name: v.recommendations for name, v in self._selected.items() if v.recommendations}

    @property
    def trained(self) -> list[str]:
        own_lists = self.own_lists
        return [name for name in self.models if name not in own_lists]

    @property
    def mitigations(self) -> dict[str, Mitigation]:
        return {name: v.mitigation for name, v in self._selected.items() if v.mitigation}

    def plain_model_of(self, name: str) -> str | None:
        """The selected model that differs from this variant only in having no mitigation."""
        wanted = (self.model_of(name), self.variants[name].model_extra, None)
        for other in self.trained:
            variant = self.variants.get(other, Variant(model=other))
            if (variant.model, variant.model_extra, variant.mitigation) == wanted:
                return other
        return None

    def model_of(self, name: str) -> str:
        """The registry's name for a trained model of the study."""
        return (self.variants[name].model or name) if name in self.variants else name
