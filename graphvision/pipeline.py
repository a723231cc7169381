"""Pipelines as users hold them: load, select, run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.display import Displayed
from graphvision.errors import InputError, Position, Problem, unknown
from graphvision.graph import Graph, Ref
from graphvision.language import sources
from graphvision.language.check import check
from graphvision.language.expand import expand
from graphvision.language.fitted import fill_weights, require_fitted
from graphvision.language.overrides import override
from graphvision.language.parse import Document, parse
from graphvision.language.syntax import Entries, Syntax
from graphvision.language.yaml_text import read_yaml, write_yaml
from graphvision.runtime.memory import check_memory, whole_image_steps
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, plan
from graphvision.runtime.run import OnThreads, run
from graphvision.runtime.stacks import common_stack, run_stack
from graphvision.tensors.channels import Channels
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import loaded
from graphvision.tensors.maps import Map


def load(source: str | PathLike[str], /, **params: Any) -> "Pipeline":
    """Load a shipped pipeline by name, or a YAML file. Keywords set its params.

    Raises:
        PipelineError: With every fault that can be found without running.
    """
    problems: list[Problem] = []
    path = sources.locate(fspath(source), Position("graphvision", Path()))
    return _compile(path.stem, sources.read_file(path, problems), params, problems)


def from_yaml(text: str | bytes, /, **params: Any) -> "Pipeline":
    """Like `load`, from a pipeline's text. Its relative paths start from the current folder."""
    problems: list[Problem] = []
    syntax = read_yaml(text, Position("pipeline", Path.cwd()), problems)
    return _compile("pipeline", syntax, params, problems)


def _compile(
    name: str, syntax: Syntax, params: Mapping[str, Any], problems: list[Problem]
) -> "Pipeline":
    document = parse(override(syntax, params, problems), problems)
    expansion = require_fitted(fill_weights(expand(document, problems), problems), problems)
    return Pipeline(name, document, check(expansion, problems))


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline(Displayed):
    """A checked graph, ready to run. It never changes, and threads can share it."""

    name: str
    document: Document
    graph: Graph

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.graph.inputs), ", ".join(self.graph.outputs)
        return f"<Pipeline {self.name}: {inputs} → {outputs}>"

    def set(self, **params: Any) -> "Pipeline":
        """A copy with other params. A key such as "step.window" sets one node's argument."""
        return _compile(self.name, self.document.syntax, params, [])

    def select(self, *outputs: str) -> "Pipeline":
        """A pipeline that computes only these outputs. A swept output's name means all of it."""
        declared = self.document.outputs
        for name in outputs:
            if name not in declared:
                raise InputError(unknown("output", name, declared))
        kept = Entries({name: declared[name] for name in outputs}, self.document.syntax.position)
        return _compile(self.name, self.document.syntax.replacing("outputs", kept), {}, [])

    def to_yaml(self) -> str:
        """The pipeline's text, with the params that were set."""
        return write_yaml(self.document.syntax)

    @cached_property
    def schedule(self) -> Schedule:
        return plan(self.graph, list(self.graph.outputs.values()))

    @property
    def whole_image_nodes(self) -> list[str]:
        """The nodes that need the first input's pixels all at once. With none, it streams."""
        steps = whole_image_steps(self.graph, self.schedule)
        return [instance.name for step in steps for instance in step.instances]

    def bind(self, inputs: Mapping[str, Any]) -> dict[Ref, Any]:
        """The inputs that the outputs need, as tensors of their declared types.

        An optional input that is left out is None.
        """
        declared = self.graph.inputs
        for name in inputs.keys() - declared.keys():
            raise InputError(unknown("input", name, declared))
        bound: dict[Ref, Any] = {}
        # Channels come last, since their axes are read beside those of the image.
        for name, kind in sorted(declared.items(), key=lambda pair: pair[1] is Channels):
            if Ref(name) not in self.schedule.readers:
                continue
            if name in self.graph.optional and inputs.get(name) is None:
                bound[Ref(name)] = None
            elif name in inputs:
                image = next((each for each in bound.values() if isinstance(each, Image)), None)
                bound[Ref(name)] = self.converted(name, inputs[name], image)
            else:
                raise InputError(f"{self.name} needs the input {name!r} ({kind.__name__})")
        return bound

    def converted(self, name: str, value: Any, beside: Image | None = None) -> Any:
        """One input as its declared type. A stack of maps stays a stack."""
        kind = self.graph.inputs[name]
        try:
            if kind is Channels:
                return Channels.convert(value, beside)
            if issubclass(kind, Map) and not isinstance(value, kind):
                value = loaded(
                    Image.convert(np.asarray(value) if isinstance(value, Map) else value)
                )
                if value.stack_shape:
                    return kind.stack(list(map(kind.convert, value.planes())), value.stack_shape)
            elif not issubclass(kind, Image) and isinstance(value, Image | list):
                value = list(map(loaded, value)) if isinstance(value, list) else loaded(value)
            return kind.convert(value)
        except InputError as error:
            raise InputError(f"input {name!r}: {error}") from None

    def run(self, options: RunOptions | None = None, /, **inputs: Any) -> dict[str, Any]:
        """Compute the outputs, by name. A stack runs plane by plane, and results keep its axes.

        With a dask array among the inputs nothing is computed, and the outputs are dask's.
        """
        options = options or RunOptions()
        if any(type(value).__module__ == "dask.array.core" for value in inputs.values()):
            values = self._run_on_dask_arrays(inputs, options)
        else:
            values = self._run_now(self.bind(inputs), options)
        return dict(zip(self.graph.outputs, values, strict=True))

    def _run_on_dask_arrays(self, inputs: Mapping[str, Any], options: RunOptions) -> list[Any]:
        from graphvision.cluster.arrays import as_images, is_deferred, run_lazily

        bound = self.bind(as_images(self.graph, inputs))
        if not any(map(is_deferred, bound.values())):
            return self._run_now(bound, options)
        check_memory(self.graph, self.schedule, bound, options, holds_results=False)
        return run_lazily(self.graph, self.schedule, bound, options)

    def _run_now(self, inputs: Mapping[Ref, Any], options: RunOptions) -> list[Any]:
        check_memory(self.graph, self.schedule, inputs, options, holds_results=not options.allocate)
        if common_stack(inputs):
            return run_stack(self._run_plane, self.schedule.outputs, inputs, options)
        return self._run_plane(inputs, options)

    def _run_plane(self, inputs: Mapping[Ref, Any], options: RunOptions) -> list[Any]:
        placement = OnThreads
        if options.client is not None:
            from graphvision.cluster.blocks import OnWorkers

            placement = OnWorkers
        if options.cache is None:
            return run(self.schedule, inputs, options, placement)
        from graphvision.cache.stored import run_cached

        return run_cached(self.graph, self.schedule, inputs, options, placement)
