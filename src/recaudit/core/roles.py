"""What the plan says of a run, for the stages that do not know how it was made."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    """How a run is meant to improve on its parent."""

    parent: str
    method: str
    columns: tuple[str, ...] = ()  # of the grouping that it is to help, if it has one
    aim: str = "ndcg"  # the metric


@dataclass(frozen=True)
class Role:
    family: str = "other"
    personalised: bool = True
    trained: bool = False  # here, or else its lists were supplied or made from another run's
    tuned: bool = False
    folds_in: bool = False  # can its model score a user whom it was not fitted on?
    remedy: Remedy | None = None
