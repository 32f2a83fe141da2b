"""The code that a function can run, found from the source without importing it.

The unit is a module's top-level function, class or constant. Imports are followed wherever they stand, and so are
import paths in strings. Docstrings, comments and layout are not part of the code.
"""

import ast
import hashlib
import importlib.util
import re
import sysconfig
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

_OUR_PACKAGE = "rankshap"
_OUR_IMPORT_PATH = re.compile(r"rankshap(\.\w+)+(:[\w.]+)?")
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_REFLECTION = {"globals", "eval", "exec"}
WHOLE = "*"
ON_IMPORT = ""


class Symbol(NamedTuple):
    """`name` may also be WHOLE, or ON_IMPORT for the statements that define no name."""

    module: str
    name: str


def symbol_of(import_path: str) -> Symbol:
    module, _, attribute = import_path.partition(":")
    return Symbol(module, attribute.partition(".")[0] or WHOLE)


def reached(roots: Iterable[Symbol], closed: Collection[Symbol] = ()) -> set[Symbol]:
    """All that the roots lead to, short of the `closed` symbols and of libraries that no root is in."""
    waiting = list(roots)
    packages = {_OUR_PACKAGE, *(_package_of(root.module) for root in waiting)}
    found: set[Symbol] = set()
    while waiting:
        symbol = waiting.pop()
        if symbol in found or symbol in closed:
            continue
        path = _source_file(symbol.module)
        if path and (_package_of(symbol.module) in packages or not any(map(path.is_relative_to, _INSTALLED))):
            found.add(symbol)
            waiting += _code_of(symbol).uses
    return found


def digest(symbols: Iterable[Symbol]) -> str:
    texts = sorted(text for symbol in symbols for text in _code_of(symbol).texts)
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


@dataclass
class _Code:
    texts: list[str] = field(default_factory=list)
    uses: list[Symbol] = field(default_factory=list)


def _package_of(module: str) -> str:
    return module.partition(".")[0]


@cache
def _source_file(module: str) -> Path | None:
    package, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    if not inner:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    places = [Path(folder, *inner) for folder in spec.submodule_search_locations or ()]
    files = (file for place in places for file in (place / "__init__.py", place.with_suffix(".py")))
    return next((file for file in files if file.is_file()), None)


@cache
def _code_of(symbol: Symbol) -> _Code:
    module, name = symbol
    statements = _statements(module)
    code = _Code(uses=[Symbol(module, ON_IMPORT)])
    if name not in statements and _source_file(f"{module}.{name}"):
        code.uses.append(Symbol(f"{module}.{name}", WHOLE))
    elif name == WHOLE or name not in statements:
        code.uses += [Symbol(module, each) for each in statements if each != WHOLE]
    for statement in statements.get(name, []):
        code.texts.append(f"{module} {ast.dump(statement)}")
        code.uses += _uses(module, statement)
    return code


@cache
def _statements(module: str) -> dict[str, list[ast.stmt]]:
    """A module's top-level statements, by the names that they define."""
    path = _source_file(module)
    assert path is not None
    tree = ast.parse(path.read_bytes(), path)
    own_names = {statement.name for statement in tree.body if isinstance(statement, _Definition)}
    by_name: dict[str, list[ast.stmt]] = defaultdict(list, {ON_IMPORT: []})
    for statement in _top_level(_without_docstrings(tree)):
        for name in _defined_by(statement, own_names):
            by_name[name].append(statement)
    return dict(by_name)


def _without_docstrings(tree: ast.Module) -> list[ast.stmt]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | _Definition):
            node.body = [each for each in node.body if not _is_bare_constant(each)]
    return tree.body


def _is_bare_constant(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """With one statement for each imported name, so that importing one more changes no other's code."""
    for statement in body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test).endswith("TYPE_CHECKING"):
            yield from _top_level(statement.body)
        elif isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [alias], statement.level) for alias in statement.names)
        elif isinstance(statement, ast.Import):
            yield from (ast.Import([alias]) for alias in statement.names)
        else:
            yield statement


def _defined_by(statement: ast.stmt, own_names: set[str]) -> list[str]:
    if isinstance(statement, _Definition):
        decorating = {node.id for each in statement.decorator_list for node in ast.walk(each) if type(node) is ast.Name}
        may_register_itself = bool(decorating & own_names)
        return [statement.name, ON_IMPORT] if may_register_itself else [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        bound = statement.names[0].asname or _package_of(statement.names[0].name)
        return [ON_IMPORT if bound == WHOLE else bound]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        targets = [each for target in targets for each in getattr(target, "elts", [target])]
        return [target.id if isinstance(target, ast.Name) else ON_IMPORT for target in targets]
    return [ON_IMPORT]


def _uses(module: str, node: ast.AST) -> Iterator[Symbol]:
    if isinstance(node, ast.Name) and node.id in _REFLECTION:
        yield Symbol(module, WHOLE)
    elif isinstance(node, ast.Name) and node.id in _statements(module):
        yield Symbol(module, node.id)
    elif isinstance(node, ast.Import):
        yield from (Symbol(alias.name, WHOLE) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (Symbol(_imported_module(module, node), alias.name) for alias in node.names)
    elif isinstance(node, ast.Constant | ast.JoinedStr):
        text = ast.unparse(node).removeprefix("f").strip("'").replace("{__name__}", module)
        if _OUR_IMPORT_PATH.fullmatch(text):
            yield symbol_of(text)
    for child in ast.iter_child_nodes(node):
        # Naming a type runs none of its code. Whatever makes an object of it is reached on its own.
        if child is not getattr(node, "annotation", None) and child is not getattr(node, "returns", None):
            yield from _uses(module, child)


def _imported_module(module: str, node: ast.ImportFrom) -> str:
    path = _source_file(module)
    package = module if path and path.stem == "__init__" else module.rpartition(".")[0]
    return importlib.util.resolve_name("." * node.level + (node.module or ""), package)
