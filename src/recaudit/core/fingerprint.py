"""Digests of source code, which make a job stale when code that it runs has changed.

They are taken over syntax trees, so comments, layout, file times and the place of the checkout do
not count. Nor do words for people: docstrings, settings' descriptions, and the text of errors and
of `print`. Nothing is imported to take them.
"""

import ast
import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

from recaudit.core.files import atomic
from recaudit.errors import InputError

PACKAGE = Path(__file__).parents[1]
STATE = Path(".snakemake/recaudit")  # what can always be worked out again
_OWN_SOURCE = Path(__file__).read_bytes()
# These say which models exist, where a job runs and how far it is, and decide no result.
_IGNORED = {
    "recaudit.core.checksums",
    "recaudit.core.memory",
    "recaudit.errors",
    "recaudit.models.registry",
    "recaudit.training.checkpoint",
    "recaudit.training.cuda",
    "recaudit.training.progress",
}
_REGISTERED = re.compile(r"(recaudit(?:\.\w+)+):\w+")  # how a registry names its entries


class _Code(NamedTuple):
    digest: str
    imports: tuple[str, ...]  # `a.b` for `from a import b`, whether or not `b` is a module


def code_digest(modules: Iterable[str]) -> str:
    """Digest `modules` and all that they import, but for installed libraries."""
    digests: dict[str, str] = {}
    waiting = list(modules)
    own = {"recaudit", *(module.partition(".")[0] for module in waiting)}
    while waiting:
        module = waiting.pop()
        if module in digests or module in _IGNORED:
            continue
        path = _locate(module, installed=module.partition(".")[0] in own)
        parent = module.rpartition(".")[0]
        if parent and not (path and module.startswith("recaudit.")):  # our packages hold no code
            waiting.append(parent)
        if path:
            digests[module], imports = _read(module, path)
            waiting += imports
    return short_hash(repr(sorted(digests.items())).encode())


def folder_digest(folder: str) -> str:
    """Digest the templates, scripts and styles under a folder of the package."""
    files = sorted(path for path in (PACKAGE / folder).rglob("*") if path.is_file())
    return short_hash(b"\0".join(f.read_bytes() for f in files if f.suffix not in {".py", ".pyc"}))


def release_digest() -> str:
    """Tells one state of the package from another, which its version number may not."""
    return short_hash(b"\0".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))))


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _locate(module: str, installed: bool) -> Path | None:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return None
    folders = [PACKAGE.parent] if top == "recaudit" else [*map(Path, sys.path), Path.cwd()]
    for folder in folders:
        if installed or not _holds_libraries(folder):
            stem = folder.joinpath(*module.split("."))
            if found := next(
                filter(Path.is_file, (stem / "__init__.py", Path(f"{stem}.py"))), None
            ):
                return found
    return None


@cache
def _holds_libraries(folder: Path) -> bool:
    places = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return any(folder.is_relative_to(place) for place in places)


@cache
def _read(module: str, path: Path) -> _Code:
    """Parsing is slow, so inside a study its result is kept under a digest of the bytes."""
    source = path.read_bytes()
    note = STATE / "code" / short_hash(b"\0".join([module.encode(), source, _OWN_SOURCE]))
    with suppress(OSError, ValueError):
        digest, *imports = note.read_text(encoding="utf-8").split()
        return _Code(digest, tuple(imports))
    code = _parsed(module, path, source)
    if STATE.parent.is_dir():
        with suppress(OSError), atomic(note) as scratch:
            scratch.write_text(" ".join([code.digest, *code.imports]), encoding="utf-8")
    return code


def _parsed(module: str, path: Path, source: bytes) -> _Code:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports: list[str] = []
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                imports += [alias.name for alias in node.names]
            case ast.ImportFrom():
                parent = resolve_name("." * node.level + (node.module or ""), package)
                imports += [f"{parent}.{alias.name}" for alias in node.names]
            case ast.Constant(value=str(text)) if named := _REGISTERED.fullmatch(text):
                imports.append(named[1])
    return _Code(short_hash("\n".join(_tokens(tree)).encode()), tuple(imports))


def _tokens(node: object, message: bool = False) -> Iterator[str]:
    """Like `ast.dump`, less words for people and the empty fields that newer Pythons add."""
    match node:
        case ast.Expr(value=ast.Constant(value=str())):
            return
        case ast.JoinedStr() | ast.Constant(value=str()) if message:
            return
        case ast.Raise() | ast.Call(func=ast.Name(id="print")) if not message:
            yield from _tokens(node, message=True)
        case ast.Call(func=ast.Name(id="setting"), args=[default, _, *rest]):
            yield from _tokens([node.func, default, rest, node.keywords])
        case ast.JoinedStr(values=[*parts, ast.Constant(value="")]):  # early Python 3.12 adds it
            yield from _tokens(ast.JoinedStr(values=parts))
        case ast.AST():
            yield f"{type(node).__name__}("
            for name, value in ast.iter_fields(node):
                if value is not None and value != []:
                    yield name
                    yield from _tokens(value, message)
            yield ")"
        case list():
            for item in node:
                yield from _tokens(item, message)
        case _:
            yield ascii(node)
