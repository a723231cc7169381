"""The example of a node: a whole pipeline, cut from a larger one that uses the node."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from graphvision import registry
from graphvision.errors import PipelineError, Problem
from graphvision.language import sources
from graphvision.language.arguments import Interface, Scope
from graphvision.language.drafts import WEIGHTS
from graphvision.language.parse import Declaration, Document, parse
from graphvision.language.sweeps import referenced_name
from graphvision.language.syntax import Entries, from_python, mentions
from graphvision.language.yaml_text import write_yaml
from graphvision.node_type import NodeType

_EXAMPLES = "examples.yaml"


@dataclass(frozen=True)
class Example:
    """A complete pipeline that ends in one node.

    Attributes:
        text: The pipeline as YAML.
        source: The file that it was cut from.
    """

    text: str
    source: Path

    @property
    def title(self) -> str:
        if self.source.name == _EXAMPLES:
            return "Example"
        return f"Example, from the pipeline `{self.source.stem}`"


def example(node: NodeType) -> Example | None:
    """The shortest use of a node, with just the nodes, inputs and params that it depends on.

    It comes from an `examples.yaml` beside the node's module or else from a shipped pipeline.
    """
    own = Path(inspect.getfile(node.function)).with_name(_EXAMPLES)
    for paths in ([own] if own.is_file() else [], sources.shipped_pipelines().values()):
        uses = [
            (_upstream(_document(path), name), name, path)
            for path in paths
            for name, declaration in _document(path).nodes.items()
            if declaration.use and declaration.use.text == node.name
        ]
        if uses:
            needed, name, path = min(uses, key=lambda use: _rank(_document(use[2]), use[0]))
            outputs = {each or name: f"{name}.{each}" if each else name for each in node.outputs}
            return Example(_excerpt(_document(path), needed, outputs), path)
    return None


@cache
def _document(path: Path) -> Document:
    problems: list[Problem] = []
    document = parse(sources.read_file(path, problems), problems)
    if problems:
        raise PipelineError(problems)
    return document


def _target(declaration: Declaration) -> NodeType | Document:
    use = declaration.use.text if declaration.use else ""
    if use in sources.shipped_pipelines() or sources.looks_like_path(use):
        return _document(sources.locate(use, declaration.position))
    try:
        return registry.find_node(use)
    except LookupError as error:
        raise PipelineError([Problem(declaration.position, str(error))]) from None


def _upstream(document: Document, name: str) -> set[str]:
    """The name of a node, and those of all the nodes and inputs that it depends on."""
    params = {key: entry.value for key, entry in document.params.items()}
    scope = Scope(params, frozenset([*document.inputs, *document.nodes]), {})
    found, waiting = set(), [name]
    while waiting:
        found.add(current := waiting.pop())
        if declaration := document.nodes.get(current):
            wires = Interface.of(_target(declaration)).wires_in(declaration, scope)
            waiting += {referenced_name(wire) or "" for _, wire in wires} - found
    return found


def _targets(document: Document, names: set[str]) -> list[NodeType | Document]:
    return [_target(document.nodes[name]) for name in names & document.nodes.keys()]


def _rank(document: Document, names: set[str]) -> tuple[bool, int]:
    """Examples that run on a plane come first, and then the shorter ones."""
    return any(target.dims == (3,) for target in _targets(document, names)), len(names)


def _excerpt(document: Document, names: set[str], outputs: Mapping[str, str]) -> str:
    def section(title: str, kept: set[str]) -> Entries | None:
        whole = document.syntax.get(title)
        if not isinstance(whole, Entries) or not kept & whole.entries.keys():
            return None
        return replace(whole, entries={k: e for k, e in whole.entries.items() if k in kept})

    dims, nodes = document.syntax.get("dims"), section("nodes", names)
    readers = [part for part in (dims, nodes) if part]
    params = {name for name in document.params if any(mentions(part, name) for part in readers)}
    if any(isinstance(target, Document) or target.fit for target in _targets(document, names)):
        params.add(WEIGHTS)
    parts = {
        "dims": dims,
        "inputs": section("inputs", names),
        "params": section("params", params),
        "nodes": nodes,
        "outputs": outputs,
    }
    stated = {title: part for title, part in parts.items() if part}
    return write_yaml(from_python(stated, document.syntax.position))
