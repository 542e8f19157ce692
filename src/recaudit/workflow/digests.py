"""Digests of source code, which make a job stale when code that it runs has changed.

They are taken over syntax trees, so comments, docstrings, layout, file times and the place of the
checkout do not count. Nothing is imported to take them.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from recaudit.errors import InputError

PACKAGE = Path(__file__).parents[1]
# A table of names: adding a model to it must not retrain the others.
_IGNORED = {"recaudit.models.registry"}


class _Source(NamedTuple):
    digest: str
    imports: tuple[tuple[str, str], ...]  # (module, name taken from it)


def code_digest(modules: Iterable[str]) -> str:
    """Digest `modules` and what they import from recaudit, their own package or this folder."""
    digests: dict[str, str] = {}
    waiting = list(modules)
    own = {"recaudit", *(module.partition(".")[0] for module in waiting)}
    while waiting:
        module = waiting.pop()
        path = _locate(module)
        if path is None or module in digests or module in _IGNORED:
            continue
        source = _read(module, path)
        digests[module] = source.digest
        for parent, name in source.imports:
            top = parent.partition(".")[0]
            if top in own or _file_of(top, Path.cwd()):
                waiting.append(f"{parent}.{name}" if _locate(f"{parent}.{name}") else parent)
    return _hash(repr(sorted(digests.items())).encode())


def folder_digest(folder: str) -> str:
    """Digest the templates, scripts and styles under a folder of the package."""
    files = sorted(path for path in (PACKAGE / folder).rglob("*") if path.is_file())
    return _hash(b"\0".join(f.read_bytes() for f in files if f.suffix not in {".py", ".pyc"}))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _locate(module: str) -> Path | None:
    if module.partition(".")[0] == "recaudit":
        return _file_of(module, PACKAGE.parent)
    folders = [*map(Path, sys.path), Path.cwd()]
    return next(filter(None, (_file_of(module, folder) for folder in folders)), None)


@cache
def _file_of(module: str, folder: Path) -> Path | None:
    stem = folder.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", Path(f"{stem}.py"))), None)


@cache
def _read(module: str, path: Path) -> _Source:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports: list[tuple[str, str]] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(alias.name, "*") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            imports += [(parent, alias.name) for alias in node.names]
    return _Source(_hash("\n".join(_tokens(tree)).encode()), tuple(imports))


def _tokens(node: object) -> Iterator[str]:
    """Like `ast.dump`, less docstrings and the empty fields that newer Pythons add."""
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return
        case ast.JoinedStr(values=[*parts, ast.Constant(value="")]):  # early Python 3.12 adds it
            yield from _tokens(ast.JoinedStr(values=parts))
        case ast.AST():
            yield f"{type(node).__name__}("
            for name, value in ast.iter_fields(node):
                if value is not None and value != []:
                    yield name
                    yield from _tokens(value)
            yield ")"
        case list():
            for item in node:
                yield from _tokens(item)
        case _:
            yield ascii(node)
