"""What a trained model is asked to rank. Importing this module does not import torch."""

from dataclasses import dataclass

from recaudit.core.settings import Strict, setting


@dataclass(frozen=True)
class Evaluation(Strict):
    depth: int = setting(100, "Length of the stored lists, and so the largest `k`.", ge=10)
    negatives: int | None = setting(
        None,
        "Rank only each user's held-out items and this many uniform negatives for each of them "
        "(100 is RecBole's `uni100`). Unset ranks all items.",
        ge=1,
    )
    refit: bool = setting(
        False,
        "Fit the final model again on the training and validation rows together, for as many "
        "epochs as validation chose.",
    )
