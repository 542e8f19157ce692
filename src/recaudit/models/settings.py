"""Typed settings as plain dataclasses, so that models import without Pydantic.

The config reader hands these classes to Pydantic, which enforces the types and bounds.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar


def setting(default: Any, description: str, **bounds: float) -> Any:
    """A documented field. `bounds` are Pydantic's: `ge`, `gt`, `le`, `lt`, `min_length`."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class Strict:
    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}
