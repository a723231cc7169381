"""A hash of the code that a node runs.

A package counts as a whole, with its data files; a library by its version. In a plug-in file or a
notebook, only the functions, classes and constants that the node reaches count.
"""

import ast
import contextlib
import dis
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from graphvision.cache.digests import digest, file_digest
from graphvision.node_type import NodeType

_SOURCES = {".py", ".so", ".pyd", ".json", ".npy", ".npz", ".csv", ".txt", ".toml"}
_before_own_changes: dict[str, str] = {}


def code_digest(node: NodeType) -> str:
    # A notebook's globals change under a node; a module's are those that it was imported with.
    if node.function.__module__ != "__main__":
        return _remembered(node)
    return _before_own_changes.get(current := _code_digest(node), current)


@contextlib.contextmanager
def running(nodes: Iterable[NodeType]) -> Iterator[None]:
    """What nodes do to a notebook's globals, such as count their calls, is no change of code."""
    before = {node: code_digest(node) for node in nodes if node.function.__module__ == "__main__"}
    yield
    _before_own_changes.update({_code_digest(node): was for node, was in before.items()})


def _code_digest(node: NodeType) -> str:
    function, home = node.function, node.function.__module__
    reached = [function, node.halo, node.batch]
    parts = [_engine_version(), function.__qualname__, *_Walk(home).visit(reached)]
    if getattr(sys.modules.get(home), "__package__", None):
        parts.append(_source_digest(home.partition(".")[0]))
    return digest(parts)


_remembered = cache(_code_digest)


@cache
def _engine_version() -> str:
    return version("graphvision")


class _Walk:
    """Describes what a value does, following it as far as it is defined in the module `home`."""

    def __init__(self, home: str) -> None:
        self.home, self.seen = home, dict[int, Any]()

    def visit(self, value: Any) -> Iterator[Any]:
        value = getattr(value, "__wrapped__", value)  # numba's and functools' decorators
        if isinstance(value, FunctionType | type | list | dict):
            if id(value) in self.seen:
                yield f"again {list(self.seen).index(id(value))}"
                return
            self.seen[id(value)] = value
        match value:
            case ModuleType():
                yield _module_digest(value.__name__)
            case FunctionType() if value.__module__ == self.home:
                yield from self._function(value)
            case type() if value.__module__ == self.home:
                members = {k: v for k, v in vars(value).items() if k[0] != "_" or callable(v)}
                yield from self.visit([value.__name__, value.__bases__, members])
            case FunctionType() | type():
                yield value.__qualname__, _module_digest(value.__module__ or "builtins")
                for cell in getattr(value, "__closure__", None) or ():
                    yield from self.visit(_contents(cell))
            case Path():
                yield str(value)
            case partial():
                yield from self.visit([value.func, value.args, value.keywords])
            case property():
                yield from self.visit(value.fget)
            case Mapping():
                yield from self.visit(list(value.items()))
            case list() | tuple():
                yield len(value)
                yield from (part for item in value for part in self.visit(item))
            case _:
                yield from self.visit(type(value))
                with contextlib.suppress(Exception):  # a lock, say, has no content
                    yield digest(value)

    def _function(self, function: FunctionType) -> Iterator[Any]:
        cells = [_contents(cell) for cell in function.__closure__ or ()]
        yield from self.visit([function.__defaults__, function.__kwdefaults__, cells])
        for code in _nested(function.__code__):
            for step in dis.get_instructions(code):
                yield step.opname, None if isinstance(step.argval, CodeType) else step.argval
                if step.opname == "IMPORT_NAME":
                    yield _module_digest(step.argval or self.home)
                elif step.opname == "LOAD_GLOBAL" and step.argval in function.__globals__:
                    yield from self.visit(function.__globals__[step.argval])


def _contents(cell: Any) -> Any:
    with contextlib.suppress(ValueError):  # not yet bound
        return cell.cell_contents


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _module_digest(name: str) -> str:
    """Installed code is known by its version, and the user's own by its files."""
    top = name.partition(".")[0]
    if top == "graphvision" or top in sys.stdlib_module_names or not (origin := _origin(top)):
        return top
    if any(origin.is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")):
        with contextlib.suppress(ImportError):
            return f"{top} {_version(top)}"
        return top
    return _source_digest(top)


_version = cache(version)


def _origin(top: str) -> Path | None:
    if top in sys.modules:
        file = getattr(sys.modules[top], "__file__", None)
    else:
        spec = PathFinder.find_spec(top) or find_spec(top)
        file = spec and spec.origin
    return Path(file) if file else None


@cache
def _source_digest(top: str) -> str:
    """A package's files, or a module's file and those beside it that it imports."""
    origin = _origin(top)
    if origin is None:
        return top
    if origin.stem == "__init__":
        found = origin.parent.rglob("*")
        files = sorted(f for f in found if f.suffix in _SOURCES and "__pycache__" not in f.parts)
    else:
        files = [origin]
        for file in files:
            beside = (file.with_name(f"{name}.py") for name in _imports(file))
            files += sorted({other for other in beside if other.is_file()} - {*files})
    return digest([file_digest(file) for file in files])


def _imports(file: Path) -> Iterator[str]:
    for statement in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.module
