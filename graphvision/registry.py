"""The nodes and tensor types that pipelines can name, and where they come from."""

import importlib
import pkgutil
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import TypeVar

from graphvision.errors import unknown
from graphvision.node_type import NodeType
from graphvision.node_type import declared_nodes as _by_name
from graphvision.tensors.base import Tensor

Named = TypeVar("Named")

FILE_PREFIX = "graphvision_plugin_"  # of the module that a plug-in file becomes
STARTED_NS = time.time_ns()  # no module with nodes was imported before this

_DECLARED = re.compile(r"\n@node\b.*?\ndef (\w+)\(", re.DOTALL)

_failures: dict[str, str] = {}  # plug-in -> why it did not load


def forget(module: str) -> None:
    """Drop the nodes that a module defined."""
    for name, by_module in list(_by_name.items()):
        by_module.pop(module, None)
        if not by_module:
            del _by_name[name]


def attempt(module: str, load: Callable[[], object], title: str) -> str | None:
    """Load a plug-in whole or not at all. If it fails, note why under `title` and return that."""
    _failures.pop(title, None)
    try:
        load()
    except (Exception, SystemExit) as error:  # one broken plug-in must not take the others down
        forget(module)
        sys.modules.pop(module, None)
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_globals.get("__name__") == module]
        _failures[title] = f"{type(error).__name__}: {error}" + "".join(
            f", on line {line}" for line in lines[-1:]
        )
    return _failures.get(title)


def _load(pending: list[str]) -> None:
    """Import modules, and the modules of packages.

    Those whose names start with an underscore are left alone, so that they can hold slow imports.
    """
    while pending:
        name = pending.pop()
        if not attempt(name, partial(importlib.import_module, name), name):
            children = pkgutil.iter_modules(getattr(sys.modules[name], "__path__", []))
            pending += [f"{name}.{child.name}" for child in children if child.name[0] != "_"]


@cache
def _offered() -> EntryPoints:
    return entry_points(group="graphvision.nodes")


@cache
def _load_plugins() -> None:
    _load([point.module for point in _offered() if not is_built_in(point.module)])


@cache
def discover() -> dict[str, str]:
    """Import all the modules that installed packages offer; return why any plug-in failed."""
    _load([point.module for point in _offered() if is_built_in(point.module)])
    _load_plugins()
    return _failures


@cache
def _built_in_homes() -> dict[str, str]:
    """The module of each built-in node. Reading them all takes a twentieth as long as importing."""
    homes: dict[str, str] = {}
    for point in filter(lambda point: is_built_in(point.module), _offered()):
        top, _, inner = point.module.partition(".")
        root = Path(importlib.import_module(top).__path__[0])
        for file in (root / inner).rglob("[!_]*.py"):
            module = ".".join([top, *file.relative_to(root).with_suffix("").parts])
            homes |= dict.fromkeys(_DECLARED.findall(file.read_text("utf-8")), module)
    return homes


@cache
def installed_packages() -> frozenset[str]:
    """The top-level packages that offer nodes through an entry point."""
    return frozenset(p.module.partition(".")[0] for p in _offered())


def packages_with_nodes() -> set[str]:
    return {module.partition(".")[0] for by_module in _by_name.values() for module in by_module}


@contextmanager
def isolated() -> Iterator[None]:
    """Forget afterwards the nodes that are defined inside, and the plug-in files loaded there."""
    failures, modules = dict(discover()), set(sys.modules)
    nodes = {name: dict(by_module) for name, by_module in _by_name.items()}
    try:
        yield
    finally:
        _by_name.clear()
        _by_name.update(nodes)
        _failures.clear()
        _failures.update(failures)
        for name in sys.modules.keys() - modules:
            if name.startswith(FILE_PREFIX):
                del sys.modules[name]


def failure_notes() -> str:
    """What to add to a message about a missing node."""
    return "".join(f" ({plugin} failed to load: {why})" for plugin, why in discover().items())


def node_names(built_in: bool = False) -> list[str]:
    discover()
    return sorted(name for name in _by_name if _visible(name, built_in))


def all_nodes() -> list[NodeType]:
    """By name, with every party to a clash, and those that another hides."""
    return [node for name in node_names() for node in _by_name[name].values()]


def visible_nodes() -> list[NodeType]:
    """By name, the nodes that a user's pipeline gets."""
    return [node for name in node_names() for node in _visible(name).values()]


def has_node(name: str, built_in: bool = False) -> bool:
    _load_plugins()
    if (home := _built_in_homes().get(name)) and home not in sys.modules:
        _load([home])
    return bool(_visible(name, built_in))


def find_node(name: str, built_in: bool = False) -> NodeType:
    """The node of this name, or a `LookupError` that says why there is not exactly one.

    Args:
        built_in: Ignore users' nodes.
    """
    if not has_node(name, built_in):
        raise LookupError(unknown("node", name, node_names(built_in)) + failure_notes())
    return _only("node", name, _visible(name, built_in))


def find_type(name: str) -> type[Tensor]:
    """The tensor type of this name, or a `LookupError` as for a node."""
    _load_plugins()
    if name not in _types():
        discover()
    if name not in (types := _types()):
        raise LookupError(unknown("type", name, types) + failure_notes())
    return _only("type", name, types[name])


def tensor_types() -> dict[str, type[Tensor]]:
    discover()
    return {name: next(iter(by_module.values())) for name, by_module in _types().items()}


def clashes(module: str | None = None) -> list[str]:
    """A message for each name that has several meanings; with `module`, for those it defines."""
    nodes = {name: _visible(name) for name in node_names()}
    tables: dict[str, Mapping[str, Iterable[str]]] = {"node": nodes, "type": _types()}
    return [
        clash
        for kind, table in tables.items()
        for name, modules in table.items()
        if (module is None or module in modules) and (clash := _clash(kind, name, modules))
    ]


def origin(module: str) -> str:
    """How a user knows a module: a plug-in file by its path."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return str(file) if file and module.startswith(FILE_PREFIX) else module


def _types() -> dict[str, dict[str, type[Tensor]]]:
    found: list[type[Tensor]] = Tensor.__subclasses__()
    by_name: dict[str, dict[str, type[Tensor]]] = {}
    for kind in found:
        found += kind.__subclasses__()
        # A class that was defined again, or whose plug-in failed, lingers among the subclasses.
        current = getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind
        if (current or "." in kind.__qualname__) and not kind.__name__.startswith("_"):
            by_name.setdefault(kind.__name__, {})[kind.__module__] = kind
    return by_name


def _only(kind: str, name: str, by_module: Mapping[str, Named]) -> Named:
    if clash := _clash(kind, name, by_module):
        raise LookupError(clash)
    return next(iter(by_module.values()))


@cache
def _built_in_packages() -> frozenset[str]:
    names = {dist: dist and dist.name for dist in {point.dist for point in _offered()}}
    own = (point for point in _offered() if names[point.dist] == "graphvision")
    return frozenset(point.module.partition(".")[0] for point in own)


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] in _built_in_packages()


def _visible(name: str, built_in: bool = False) -> dict[str, NodeType]:
    """By module, the nodes of this name that no other hides.

    A plug-in's node hides a built-in one, so that a new release cannot break a user's pipeline. A
    notebook's hides both, since a notebook cannot take a definition back.
    """
    nodes = _by_name.get(name, {})
    shipped = {module: node for module, node in nodes.items() if is_built_in(module)}
    if built_in or len(shipped) == len(nodes):
        return shipped
    if "__main__" in nodes:
        return {"__main__": nodes["__main__"]}
    return {module: node for module, node in nodes.items() if module not in shipped}


def _clash(kind: str, name: str, modules: Iterable[str]) -> str | None:
    if len(owners := sorted(map(origin, modules))) > 1:
        return f"{kind} {name!r} is defined by {' and by '.join(owners)}; rename one"
    return None
