"""The nodes and tensor types that pipelines can name, and where they come from."""

import importlib
import pkgutil
from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from graphvision.errors import unknown
from graphvision.tensors.base import Tensor

if TYPE_CHECKING:
    from graphvision.node_type import NodeType

_by_name: dict[str, dict[str, "NodeType"]] = {}  # name -> defining module -> node


def add(node: "NodeType") -> None:
    """Register a node. Defining it again in the same module, as notebooks do, replaces it."""
    _by_name.setdefault(node.name, {})[node.function.__module__] = node


@cache
def discover() -> dict[str, str]:
    """Import the modules that installed packages offer; return why any of them failed.

    An entry point names a module or a package. In a package, modules whose names start with an
    underscore are left alone, so that they can hold slow imports.
    """
    failures = {}
    pending = [point.module for point in entry_points(group="graphvision.nodes")]
    while pending:
        name = pending.pop()
        try:
            module = importlib.import_module(name)
        except Exception as error:  # one broken plug-in must not take the others down
            failures[name] = f"{type(error).__name__}: {error}"
            continue
        children = pkgutil.iter_modules(getattr(module, "__path__", []))
        pending += [f"{name}.{child.name}" for child in children if child.name[0] != "_"]
    return failures


def failure_notes() -> str:
    """What to add to a message about a missing node."""
    return "".join(f" ({module} failed to load: {why})" for module, why in discover().items())


def node_names() -> list[str]:
    discover()
    return sorted(_by_name)


def find_node(name: str) -> "NodeType":
    """The node of this name, or a `LookupError` that says why there is not exactly one."""
    discover()
    found = _by_name.get(name, {})
    if len(found) > 1:
        raise LookupError(f"node {name!r} is defined by {' and by '.join(found)}; rename one")
    if not found:
        raise LookupError(unknown("node", name, _by_name) + failure_notes())
    return next(iter(found.values()))


def tensor_types() -> dict[str, type[Tensor]]:
    discover()
    found: list[type[Tensor]] = Tensor.__subclasses__()
    for kind in found:
        found += kind.__subclasses__()
    return {kind.__name__: kind for kind in found}
