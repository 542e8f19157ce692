"""Model names, and where each model lives. Importing this module does not import torch."""

from importlib import import_module
from typing import Any, NamedTuple

from recaudit.backend.catalogue import CLOSED_FORM
from recaudit.errors import InputError


class Entry(NamedTuple):
    module: str
    family: str
    neural: bool  # trained by gradient descent, so worth a GPU


BUILT_IN = {
    "Pop": Entry("recaudit.models.pop", "baseline", neural=False),
    "ItemKNN": Entry("recaudit.models.itemknn", "CF", neural=False),
    "EASE": Entry("recaudit.models.ease", "baseline", neural=False),
    "NNCF": Entry("recaudit.models.nncf", "CF", neural=True),
    "DMF": Entry("recaudit.models.dmf", "MF", neural=True),
    "NeuMF": Entry("recaudit.models.neumf", "MF", neural=True),
    "LightGCN": Entry("recaudit.models.lightgcn", "GNN", neural=True),
    "NGCF": Entry("recaudit.models.ngcf", "GNN", neural=True),
    "SGL": Entry("recaudit.models.sgl", "GNN", neural=True),
    "DGCF": Entry("recaudit.models.dgcf", "GNN", neural=True),
}
RECBOLE_PREFIX = "recbole:"


def entry(name: str) -> Entry:
    """Describe a built-in name, `recbole:NAME`, or a user's `package.module:Class`."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name.startswith(RECBOLE_PREFIX):
        theirs = name.removeprefix(RECBOLE_PREFIX)
        family = BUILT_IN[theirs].family if theirs in BUILT_IN else "other"
        return Entry("recaudit.backend.adapter", family, neural=theirs not in CLOSED_FORM)
    if ":" in name:
        return Entry(name.partition(":")[0], "other", neural=True)
    raise InputError(f"unknown model {name!r}; the built-in models are {', '.join(BUILT_IN)}")


def load(name: str) -> Any:
    """Import the model's class, and with it torch. Its `Settings` is a frozen dataclass."""
    place = entry(name).module
    try:
        module = import_module(place)
        if name.startswith(RECBOLE_PREFIX):
            return module.adapt(name.removeprefix(RECBOLE_PREFIX))
        return getattr(module, name.rpartition(":")[2])
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot load model {name!r}: {error}") from error
