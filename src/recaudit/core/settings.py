"""The one settings system: frozen dataclasses, which import without Pydantic.

The config reader hands these classes to Pydantic, which enforces the types and bounds.
"""

from dataclasses import MISSING, dataclass, field, fields
from typing import Annotated, Any, ClassVar, NamedTuple

REQUIRED: Any = MISSING


def setting(default: Any, description: str, **bounds: Any) -> Any:
    """A documented field. `bounds` are Pydantic's: `ge`, `gt`, `le`, `lt`, `min_length`."""
    metadata = {"description": description, **bounds}
    if isinstance(default, dict | list):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def field_names(settings: Any) -> list[str]:
    return [one.name for one in fields(settings)]


class _NumberAsText:
    """YAML reads the name `1` as a number."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> dict[str, Any]:
        function = {"type": "no-info", "function": _as_written}
        return {"type": "function-before", "function": function, "schema": handler(source)}


def _as_written(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) else value


Word = Annotated[str, _NumberAsText()]


class Bounds(NamedTuple):
    """Inclusive limits for the numbers inside a list: `Annotated[int, Bounds(1)]`."""

    least: float
    most: float | None = None

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> dict[str, Any]:
        return {**handler(source), "ge": self.least} | ({"le": self.most} if self.most else {})


@dataclass(frozen=True)
class Strict:
    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    def __post_init__(self) -> None:
        """Raise `ValueError` for values that do not go together."""
