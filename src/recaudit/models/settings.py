"""What a model's `Settings` are built from."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from recaudit.core.settings import Bounds, Strict, setting

__all__ = [
    "TEMPERATURES",
    "BuiltInTraining",
    "Sizes",
    "Strict",
    "Training",
    "between",
    "setting",
    "tuned",
]

Sizes = tuple[Annotated[int, Bounds(1)], ...]


@dataclass(frozen=True)
class Training(Strict):
    """Settings of every model that is trained by gradient descent, with Adam."""

    epochs: int = setting(500, "Most epochs to train for.", ge=1)
    min_epochs: int = setting(0, "Epochs to train before early stopping may end the run.", ge=0)
    patience: int = setting(
        20, "Stop after this many epochs without a better validation NDCG@10.", ge=1
    )
    validate_every: int = setting(1, "Epochs from one validation to the next.", ge=1)
    averaging: float = setting(
        0.0,
        "Validate and keep a running average of the weights, which retains this share of itself "
        "at each epoch. 0 uses the latest weights.",
        ge=0,
        lt=1,
    )
    learning_rate: float = setting(0.001, "Adam's step size.", gt=0)
    batch_size: int | None = setting(
        2048,
        "Training rows in a step, or labelled pairs for a pointwise loss. "
        "Unset gives `batches_per_epoch` steps, or more for NNCF, DMF and NeuMF on large data.",
        ge=2,
    )
    batches_per_epoch: int = setting(10, "Steps in an epoch when `batch_size` is unset.", ge=1)


def tuned(name: str, default: Any) -> Any:
    """A field of `Training` with one model's own default."""
    return field(default=default, metadata=Training.__dataclass_fields__[name].metadata)


@dataclass(frozen=True)
class BuiltInTraining(Training):
    """Settings of the built-in neural models, which have two losses."""

    loss: Literal["softmax", "original"] = setting(
        "softmax", "A sampled softmax over the catalogue, or RecBole's loss for this model."
    )
    negatives: int | None = setting(
        None, "Items that the softmax draws for each user. Unset follows the data.", ge=1, le=2**16
    )
    temperature: float | None = setting(None, "Of the softmax. Unset follows the data.", gt=0)
    popularity_prior: float | None = setting(
        None,
        "Power of an item's popularity by which the softmax multiplies its chance, so that the "
        "model need not learn that. Unset follows the data.",
        ge=0,
    )
    patience: int = tuned("patience", 9)
    validate_every: int = tuned("validate_every", 3)
    averaging: float = tuned("averaging", 0.7)
    batch_size: int | None = tuned("batch_size", None)

    @property
    def softmax(self) -> bool:
        return self.loss == "softmax"


def between(low: float, high: float, log: bool = True) -> dict[str, Any]:
    """A range in a model's `SEARCH`."""
    return {"low": low, "high": high, "log": log}


TEMPERATURES = between(0.05, 1)
