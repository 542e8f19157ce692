"""The whole config."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from recaudit.config.data import DataSettings
from recaudit.config.problems import suggestion
from recaudit.config.variant import Variant, gather_settings
from recaudit.core.settings import REQUIRED, Bounds, setting
from recaudit.datasets.periods import Length
from recaudit.metrics import registry as metric_registry
from recaudit.models import registry
from recaudit.statistics.settings import AuditSettings, Release
from recaudit.training.evaluation import Evaluation
from recaudit.training.settings import Representation, Tuning


def _no_repeats(values: list[Any]) -> list[Any]:
    # Names become folders, and some file systems ignore case.
    for text, count in Counter(str(value).casefold() for value in values).items():
        if count > 1:
            raise ValueError(f"{text!r} is listed {count} times")
    return values


def _check_folder_name(name: str, place: str) -> None:
    usable = name.isprintable() and name == name.strip() and 0 < len(name.encode()) <= 100
    if not usable or name.startswith(".") or re.search(r"[/\\{}]", name):
        raise ValueError(
            f"{place}: {name!r} cannot name a folder: use up to 100 bytes, none of / \\ {{ }}, no "
            "dot at the start and no space at either end"
        )


_Distinct = AfterValidator(_no_repeats)


@dataclass(frozen=True, kw_only=True)
class Study(DataSettings):
    models: Annotated[list[str], _Distinct] = setting(
        REQUIRED, "Built-in names, or keys of `variants`.", min_length=1
    )
    seeds: Annotated[list[Annotated[int, Bounds(0, 2**32 - 1)]], _Distinct] = setting(
        REQUIRED, "A seed fixes the split and the training.", min_length=1
    )
    k: Annotated[list[Annotated[int, Bounds(1)]], Field(min_length=1), _Distinct] | None = setting(
        None,
        "List lengths to score, up to `evaluation.depth`. Default 10, or the length of supplied "
        "lists that are shorter.",
    )
    metrics: list[str] | None = setting(
        None,
        "Built-in names, or `package.module:function`. Default: all built-in ones whose data is "
        "there. `ndcg` and `item_ndcg` are always included.",
    )
    variants: dict[str, Annotated[Variant, BeforeValidator(gather_settings)]] = setting(
        {}, "Further models by name. One may take a built-in model's name."
    )
    training: dict[str, Any] = setting(
        {},
        "Settings, such as `epochs`, for every neural model that has them. A variant's own "
        "settings win.",
    )
    search: bool = setting(False, "Tune every model that defines a space to search.")
    tuning: Tuning = setting(Tuning(), "How a search runs.")
    subject: str | None = setting(
        None,
        "The system that the findings are about, or `all` to pool them. Default: the release's "
        "candidate, or else the first supplied lists, or else the trained models pooled.",
    )
    release: Release | None = setting(None, "The models or arms that the target `check` compares.")
    period: Length | None = setting(
        None, "Follow each gap by `day`, `week` or `month`, and raise an alert when it changes."
    )
    representation: Representation | None = setting(
        None, "Retrain a model as a group's share of the training rows goes from none to all."
    )
    evaluation: Evaluation = setting(Evaluation(), "What the models rank.")
    audit: AuditSettings = setting(AuditSettings(), "How gaps get verdicts.")
    device: str = setting(
        "auto",
        "Where neural models train: `auto`, `cpu`, `cuda` or `cuda:N`.",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
    )
    jobs_per_gpu: int = setting(1, "Training jobs that may share one local GPU.", ge=1)
    keep_runs: bool = setting(
        False,
        "Accept finished runs that other code made, such as an earlier release, if their split "
        "and the settings in the config are the same.",
    )

    def __post_init__(self) -> None:
        for place, names in ("datasets", self.datasets), ("models", self.models):
            for name in names:
                _check_folder_name(name, place)
        _no_repeats(self.datasets)
        super().__post_init__()
        if self.k and max(self.k) > self.evaluation.depth:
            raise ValueError(
                f"k: {max(self.k)} is more than the {self.evaluation.depth} items stored for each "
                "user; raise `evaluation.depth`, which retrains the models"
            )
        self._check_metrics()
        for name in self.models:
            self._check_variant(name, self.variant(name))
        for at, name in enumerate(self.release.sides if self.release and self.ranked else ()):
            if name not in self.models:
                raise ValueError(
                    f"release.{'candidate' if at else 'baseline'}: {name!r} is not in `models`; "
                    f"{suggestion(name, self.models)}"
                )

    def _check_metrics(self) -> None:
        for entry in self.metrics or ():
            if ":" not in entry and entry not in metric_registry.BUILT_IN:
                hint = suggestion(entry, metric_registry.BUILT_IN)
                raise ValueError(f"metrics: unknown metric {entry!r}; {hint}")
        names = list(map(metric_registry.name_of, metric_registry.completed(self.metrics)))
        metric_registry.check_own_names(
            [metric_registry.name_of(one) for one in self.metrics or () if ":" in one]
        )
        for name in self.release.metrics if self.release and self.ranked else ():
            if name not in names:
                raise ValueError(
                    f"release.metrics: unknown metric {name!r}; {suggestion(name, names)}"
                )

    def _check_variant(self, name: str, variant: Variant) -> None:
        if variant.recommendations:
            self.check_lists(name)
        if not variant.model and self.evaluation.negatives:
            raise ValueError(
                f"variants.{name}: its lists rank all items, so they cannot be compared under "
                "`evaluation.negatives`; remove one of the two"
            )
        if (model := variant.model) is not None and not (
            model in registry.BUILT_IN or ":" in model
        ):
            place, variants = (f"variants.{name}.model", [])
            if name not in self.variants:
                place, variants = "models", list(self.variants)
            hint = suggestion(model, [*registry.BUILT_IN, *variants])
            raise ValueError(
                f"{place}: unknown model {model!r}; {hint}\nRecBole's models are variants such as "
                '{model: "recbole:BPR"}.'
            )

    @staticmethod
    def on_record(config: dict[str, Any]) -> dict[str, Any]:
        """The config without the keys that only say where and whether jobs run."""
        return {
            k: one for k, one in config.items() if k not in ("device", "jobs_per_gpu", "keep_runs")
        }

    def variant(self, name: str) -> Variant:
        return self.variants.get(name) or Variant(model=name)
