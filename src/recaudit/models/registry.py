"""Model names, and where each model lives. Importing this module does not import torch."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

from recaudit.errors import InputError
from recaudit.models.recbole.offered import CLOSED_FORM, family_of

Family = Literal["CF", "MF", "GNN", "baseline", "other"]


class Entry(NamedTuple):
    module: str
    family: str
    neural: bool  # trained by gradient descent, so worth a GPU
    cost: int = 1  # training time, relative to a closed form's
    dense_bytes: Callable[[int, int], int] | None = None  # of square arrays, from users and items
    personalised: bool = True
    folds_in: bool = False  # can it score a user whom it was not fitted on, by `for_users`?


def ease_bytes(users: int, items: int) -> int:
    return 4 * min(users, items) ** 2


def recbole_ease_bytes(_: int, items: int) -> int:
    return 24 * items**2  # NumPy inverts in float64, on copies


BUILT_IN = {
    "Pop": Entry("recaudit.models.pop", "baseline", False, personalised=False, folds_in=True),
    "ItemKNN": Entry("recaudit.models.itemknn", "CF", False, folds_in=True),
    "EASE": Entry("recaudit.models.ease", "baseline", False, dense_bytes=ease_bytes, folds_in=True),
    "RP3beta": Entry("recaudit.models.rp3beta", "CF", False, folds_in=True),
    "iALS": Entry("recaudit.models.ials", "MF", False, folds_in=True),
    "GF-CF": Entry("recaudit.models.gfcf", "GNN", False, folds_in=True),
    "NNCF": Entry("recaudit.models.nncf", "CF", True, cost=8),
    "DMF": Entry("recaudit.models.dmf", "MF", True, cost=2),
    "NeuMF": Entry("recaudit.models.neumf", "MF", True, cost=4),
    "LightGCN": Entry("recaudit.models.lightgcn", "GNN", True, cost=2),
    "NGCF": Entry("recaudit.models.ngcf", "GNN", True, cost=4),
    "SGL": Entry("recaudit.models.sgl", "GNN", True, cost=6),
    "DGCF": Entry("recaudit.models.dgcf", "GNN", True, cost=8),
}
RECBOLE_PREFIX = "recbole:"


def entry(name: str) -> Entry:
    """Describe a built-in name, `recbole:NAME`, or a user's `package.module:Class`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name.startswith(RECBOLE_PREFIX):
        theirs, module = name.removeprefix(RECBOLE_PREFIX), "recaudit.models.recbole.adapter"
        if theirs in BUILT_IN:
            dense_bytes = recbole_ease_bytes if theirs == "EASE" else None
            return BUILT_IN[theirs]._replace(module=module, folds_in=False, dense_bytes=dense_bytes)
        neural = theirs not in CLOSED_FORM
        return Entry(module, family_of(theirs), neural, 1 + neural, personalised=theirs != "Random")
    if ":" in name:
        return Entry(name.partition(":")[0], "other", True, cost=2)
    raise InputError(f"unknown model {name!r}; the built-in models are {', '.join(BUILT_IN)}")


def load(name: str) -> Any:
    """Import the model's class, and with it torch. Its `Settings` is a frozen dataclass."""
    place = entry(name).module
    try:
        module = import_module(place)
        if name.startswith(RECBOLE_PREFIX):
            return module.adapt(name.removeprefix(RECBOLE_PREFIX))
        return getattr(module, name.rpartition(":")[2].replace("-", ""))
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load model {name!r}: {error}") from error
