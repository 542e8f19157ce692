"""What a model's `Settings` are built from."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from recaudit.core.settings import Bounds, Strict, setting

__all__ = ["Sizes", "Strict", "Training", "between", "setting", "tuned"]

Sizes = tuple[Annotated[int, Bounds(1)], ...]


@dataclass(frozen=True)
class Training(Strict):
    """Settings of every model that is trained by gradient descent, with Adam."""

    epochs: int = setting(500, "Most epochs to train for.", ge=1)
    min_epochs: int = setting(0, "Epochs to train before early stopping may end the run.", ge=0)
    patience: int = setting(
        20, "Stop after this many epochs without a better validation NDCG@10.", ge=1
    )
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
        "Triples in a step, or labelled pairs for NNCF, DMF and NeuMF. "
        "Unset gives `batches_per_epoch` steps, but at most 8,192 labelled pairs in a step.",
        ge=2,
    )
    batches_per_epoch: int = setting(10, "Steps in an epoch when `batch_size` is unset.", ge=1)


def tuned(name: str, default: Any) -> Any:
    """A field of `Training` with one model's own default."""
    return field(default=default, metadata=Training.__dataclass_fields__[name].metadata)


def between(low: float, high: float, log: bool = True) -> dict[str, Any]:
    """A range in a model's `SEARCH`."""
    return {"low": low, "high": high, "log": log}
