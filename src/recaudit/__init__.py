"""Which groups of users does a recommender serve worse, is the gap real, why, and what helps?"""

from importlib import import_module
from typing import Any

__all__ = ["audit", "audit_outcomes", "check"]


def __getattr__(name: str) -> Any:
    """Load the functions on first use, so that jobs do not pay for their imports."""
    if name in __all__:
        return getattr(import_module("recaudit.notebook.calls"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
