"""Pydantic's findings as lines that name the key, the cause and the nearest known name."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from recaudit.errors import InputError

T = TypeVar("T")
Schema = dict[str, Any]


def validated(kind: type[T], values: Any, *place: str) -> T:
    """Build `kind` from `values`, which stand at `place` in the config."""
    adapter = TypeAdapter(kind)
    try:
        return adapter.validate_python(values)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            path = problem["loc"]
            if problem["type"] in {"extra_forbidden", "unexpected_keyword_argument"}:
                known = _keys_at(adapter.json_schema(), path[:-1])
                cause = f"unknown key; {suggestion(str(path[-1]), known)}"
            elif problem["type"] == "value_error":
                cause = problem["msg"].removeprefix("Value error, ")
            elif problem["type"] == "missing":
                cause = "this key is required"
            elif problem["type"] == "too_short" and not problem["input"]:
                cause = "this cannot be empty"
            else:
                cause = f"{problem['msg']}, not {problem['input']!r}"
            key = ".".join(map(str, (*place, *path)))
            lines.append(f"{key}: {cause}" if key else cause)
        raise InputError("\n".join(lines)) from None


def suggestion(name: str, known: Iterable[str]) -> str:
    by_case = {other.lower(): other for other in known}
    if close := get_close_matches(name.lower(), by_case, n=1):
        return f"did you mean {by_case[close[0]]!r}?"
    return f"the choices are {', '.join(by_case.values())}" if by_case else "there are none to set"


def alternatives(schema: Schema, root: Schema) -> Iterator[Schema]:
    """The plain schemas behind references and unions."""
    if "$ref" in schema:
        yield from alternatives(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    elif options := schema.get("anyOf") or schema.get("oneOf"):
        for option in options:
            yield from alternatives(option, root)
    else:
        yield schema


def _keys_at(root: Schema, path: tuple[int | str, ...]) -> list[str]:
    here = list(alternatives(root, root))
    for part in path:
        children = [
            node.get("properties", {}).get(part)
            or node.get("additionalProperties")
            or node.get("items")
            for node in here
        ]
        below = [
            a for child in children if isinstance(child, dict) for a in alternatives(child, root)
        ]
        here = below or here  # a union's member is part of the path, but no level of the config
    return [key for node in here for key in node.get("properties", {})]
