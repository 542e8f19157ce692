"""One array as JSON, Python, NumPy, Postgres or an SQL engine prints it."""

import ast
import csv
import io
import json
import re
import tokenize
from contextlib import suppress
from typing import Any

# Numbers stay text, as an id must keep its digits.
Element = str | dict[str, Any] | None

_NULLS = {"null", "NULL", "None", "nan", "NaN", "<NA>"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*(e[+-]\d+)?|nan)")
_PUNCTUATION = re.compile(r"""['"()\[\]{}\\]|^\d+: """)
_BOUNDS = re.compile(r"^\[-?\d+:-?\d+\]=(?=\{)")  # Postgres, for an array that does not start at 1
_UNNAMED = "holds nested arrays, or records with no field names or no quotes. Export it as JSON"
_UNKNOWN = "is not an array as JSON, Python, NumPy or Postgres writes it. It may have been cut off"
_SHORTENED = "was shortened with `...` when it was printed. Export it as Parquet or JSON"
_SET = "is a set, which has no order. Export a list"


def parse_array(text: str, ordered: bool) -> list[Element]:
    """Raises `ValueError` with the reason. If the order matters, a Python set is refused."""
    text = _BOUNDS.sub("", text)
    if text[0] + text[-1] in ("[]", "{}") and not _PUNCTUATION.search(text[1:-1]):
        return _bare(text, ordered)
    for parse in (_json, _python, _sql):
        with suppress(SyntaxError, json.JSONDecodeError, tokenize.TokenError, csv.Error):
            try:
                elements = parse(text, ordered)
            except (RecursionError, MemoryError):  # how the parsers meet deep nesting
                raise ValueError(_UNNAMED) from None
            if any(isinstance(element, list) for element in elements):
                raise ValueError(_UNNAMED)
            return elements
    raise ValueError(_UNKNOWN)


def _bare(text: str, ordered: bool) -> list[Element]:
    """Words with no quotes: between commas or, if they are NumPy's numbers, between spaces."""
    inner = text[1:-1]
    if ordered and text[0] == "{" and ", " in inner:  # Postgres prints no space
        raise ValueError(_SET)
    words = [word.strip() for word in inner.split(",")] if inner.strip() else []
    if "..." in words or (len(words) == 1 and "..." in inner.split()):
        raise ValueError(_SHORTENED)
    if len(words) == 1 and all(map(_NUMBER.fullmatch, inner.split())):
        words = [word.removesuffix(".") for word in inner.split()]
    return [None if word in _NULLS else word for word in words]


def _json(text: str, ordered: bool) -> list[Any]:
    found = json.loads(text, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    return _unwrapped(found)


def _unwrapped(found: Any) -> list[Any]:
    """An object holds the array under its one key, or is itself a map from ids to numbers."""
    if isinstance(found, list):
        return found
    if not isinstance(found, dict):
        raise SyntaxError
    values = list(found.values())
    if len(values) == 1 and isinstance(values[0], list):
        return values[0]
    if not all(isinstance(value, str) and _NUMBER.fullmatch(value) for value in values):
        raise ValueError("is one record, not an array")
    return [{"key": key, "value": value} for key, value in found.items()]


def _python(text: str, ordered: bool) -> list[Any]:
    """Nothing is evaluated."""
    if text.startswith("{") and not re.match(r"""\{('|\d+: |np\.|"[^"]*"[,:] )""", text):
        raise SyntaxError  # Postgres
    tree = ast.parse(_with_commas(text), mode="eval").body
    if ordered and isinstance(tree, ast.Set):
        raise ValueError(_SET)
    return _unwrapped(_value(tree))


def _with_commas(text: str) -> str:
    """NumPy prints none, and Python would join `'a' 'b'` into one string."""
    words: list[str] = []
    ended = False
    values = (tokenize.STRING, tokenize.NUMBER, tokenize.NAME)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.string.strip():
            if (ended and (token.type in values or token.string in ("{", "[", "..."))) or (
                token.string == "(" and words[-1:] == [")"]
            ):
                words.append(",")
            words.append(token.string)
            ended = token.type in values or token.string in (")", "]", "}", "...")
    return " ".join(words)


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=None) | ast.Name(id="nan"):
            return None
        case ast.Constant(value=bytes(value)):
            return value.decode()
        case ast.Constant(value=value):
            if value is ...:
                raise ValueError(_SHORTENED)
            return str(value)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return f"-{number}"
        case ast.List(elts=elements) | ast.Tuple(elts=elements) | ast.Set(elts=elements):
            return list(map(_value, elements))
        case ast.Dict(keys=keys, values=values):
            return {str(_value(key)): _value(one) for key, one in zip(keys, values, strict=True)}
        case ast.Call(args=[], keywords=fields):  # Spark's Row, and named tuples
            return {field.arg: _value(field.value) for field in fields}
        case ast.Call(func=function, args=[value]) if _wraps_a_value(ast.unparse(function)):
            return _value(value)
    raise SyntaxError


def _wraps_a_value(function: str) -> bool:
    wrappers = ("array", "tensor", "list", "UUID", "Decimal", "Timestamp")
    return function in wrappers or function.startswith("np.")


def _sql(text: str, ordered: bool) -> list[Any]:
    """Postgres quotes with `"` between braces, and DuckDB with `'` between brackets."""
    quote = {"{}": '"', "[]": "'"}.get(text[0] + text[-1])
    if not quote:
        raise SyntaxError
    dialect: Any = {"quotechar": quote, "escapechar": "\\", "doublequote": False}
    (words,) = csv.reader([text[1:-1]], skipinitialspace=True, strict=True, **dialect)
    unquoted = re.sub(rf"(^|,)\s*{quote}(\\.|[^{quote}\\])*{quote}", "", text[1:-1])
    records = all(re.fullmatch(r"\(.*,.*\)|\{.*\}", word) for word in words)
    if records or re.search(r"(^|,)\s*([\[{]|\([^()]*,)", unquoted):
        raise ValueError(_UNNAMED)
    if '"' in unquoted:  # damaged JSON
        raise SyntaxError
    return [None if word == "NULL" else word for word in words]
