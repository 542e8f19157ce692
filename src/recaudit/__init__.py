"""Which groups of users does a recommender serve worse, by how much, and is the gap real?"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Load `recaudit.audit` on first use, so that jobs do not pay for its imports."""
    if name == "audit":
        return import_module("recaudit.auditing.frames").audit
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
