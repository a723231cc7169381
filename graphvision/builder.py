"""Building a pipeline in Python. The result is the same as from the equivalent YAML."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from graphvision.errors import InputError, Position
from graphvision.language.parse import VERSION
from graphvision.language.syntax import from_python
from graphvision.language.yaml_text import write_yaml
from graphvision.pipeline import Pipeline, from_yaml
from graphvision.tensors.base import Tensor
from graphvision.tensors.image import Image


class Handle(str):
    """A node or input, to pass as an argument. `handle.output("name")` picks one of several."""

    def output(self, name: str) -> "Handle":
        return Handle(f"{self}.{name}")


class Builder:
    """Builds a pipeline in Python. Add inputs, params and nodes, and then call `build`.

    Example:
        >>> graph = Builder()
        >>> prior = graph.add("prior", "boundary_prior")
        >>> step = graph.add(
        ...     "step", "step_edge", sweep={"sigma": [4, 8]}, image=graph.input(), prior=prior
        ... )
        >>> graph.build(evidence=graph.add("all", "combine", models=step))
        <Pipeline pipeline: image → evidence>
    """

    def __init__(self) -> None:
        self._sections: dict[str, dict[str, Any]] = {"inputs": {}, "params": {}, "nodes": {}}

    def _declare(self, section: str, name: str, value: Any) -> None:
        if name in self._sections[section]:
            raise InputError(f"{name!r} is already among the {section}")
        self._sections[section][name] = value

    def input(self, name: str = "image", kind: type[Tensor] = Image) -> Handle:
        """Declare an input of a tensor type, and return a handle to pass to nodes."""
        self._declare("inputs", name, kind.__name__)
        return Handle(name)

    def param(self, name: str, default: Any) -> str:
        """Declare a param that `load` and `--set` can change, and return `$name` to pass on."""
        self._declare("params", name, default)
        return f"${name}"

    def add(
        self,
        name: str,
        use: str | Path | Callable[..., Any],
        /,
        *,
        sweep: Mapping[str, Any] | None = None,
        over: str | Sequence[str] | None = None,
        **arguments: Any,
    ) -> Handle:
        """Add a node or a nested pipeline, and return a handle to pass to later nodes.

        Args:
            name: Its name in this pipeline.
            use: A node's name or function, a shipped pipeline's name, or a YAML file.
            sweep: The axes of a sweep, as under `for` in YAML.
            over: The axes that a list port gathers; all of them unless stated.
            arguments: Handles for its ports, and values for its parameters.
        """
        head = {"use": use.__name__ if callable(use) else use, "for": sweep, "over": over}
        stated = {key: value for key, value in head.items() if value is not None}
        self._declare("nodes", name, stated | arguments)
        return Handle(name)

    def build(self, **outputs: str) -> Pipeline:
        """Check the graph, and return the pipeline whose outputs are these handles."""
        sections = {title: entries for title, entries in self._sections.items() if entries}
        document = {"version": VERSION, **sections, "outputs": outputs}
        # Going through text gives errors a line and an excerpt.
        return from_yaml(write_yaml(from_python(document, Position("pipeline", Path.cwd()))))
