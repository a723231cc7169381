"""`graphvision nodes` and `graphvision pipelines`."""

import inspect
import itertools
from typing import Annotated

import typer

from graphvision import registry
from graphvision.errors import InputError, unknown
from graphvision.language.sources import shipped_pipelines
from graphvision.pipeline import load

Name = Annotated[str | None, typer.Argument(help="Show this one in full.")]


def nodes(name: Name = None) -> None:
    """List the nodes, or describe one."""
    if name is None:
        known = sorted(map(registry.find_node, registry.node_names()), key=lambda node: node.role)
        for role, members in itertools.groupby(known, lambda node: node.role):
            print(role, *(f"  {node.name:24}{node.summary}" for node in members), sep="\n")
        return
    try:
        node = registry.find_node(name)
    except LookupError as error:
        raise InputError(str(error)) from None
    print(f"{node.name}{inspect.signature(node.function)}\n\n{node.description}")


def pipelines(name: Name = None) -> None:
    """List the shipped pipelines, or print one to copy and edit."""
    shipped = shipped_pipelines()
    if name is None:
        for each in shipped:
            print(f"{each:18}{load(each).document.description.partition('. ')[0].rstrip('.')}")
    elif name in shipped:
        print(shipped[name].read_text("utf-8"), end="")
    else:
        raise InputError(unknown("pipeline", name, shipped))
