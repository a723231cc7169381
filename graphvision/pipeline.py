"""Pipelines as users hold them: load, select, run."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from graphvision.errors import InputError, Position, Problem, unknown
from graphvision.graph import Graph, Ref
from graphvision.language import sources
from graphvision.language.check import check
from graphvision.language.expand import expand
from graphvision.language.overrides import override
from graphvision.language.parse import Document, parse
from graphvision.language.syntax import Entries, Syntax
from graphvision.language.yaml_text import read_yaml, write_yaml
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, plan
from graphvision.runtime.run import run
from graphvision.tensors.base import Stack, Tensor
from graphvision.tensors.image import Image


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
    return Pipeline(name, document, check(expand(document, problems), problems))


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    """A checked graph, ready to run. It never changes, and threads can share it."""

    name: str
    document: Document
    graph: Graph

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.graph.inputs), ", ".join(self.graph.outputs)
        return f"<Pipeline {self.name}: {inputs} → {outputs}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        from graphvision.drawing.notebook import show

        return show(self)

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

    def bind(self, inputs: Mapping[str, Any]) -> dict[Ref, Any]:
        """The inputs that the outputs need, as tensors of their declared types."""
        declared = self.graph.inputs
        for name in inputs.keys() - declared.keys():
            raise InputError(unknown("input", name, declared))
        bound = {}
        for name, kind in declared.items():
            if Ref(name) not in self.schedule.readers:
                continue
            if name not in inputs:
                raise InputError(f"{self.name} needs the input {name!r} ({kind.__name__})")
            try:
                bound[Ref(name)] = kind.convert(inputs[name])
            except InputError as error:
                raise InputError(f"input {name!r}: {error}") from None
        return bound

    def run(self, options: RunOptions | None = None, /, **inputs: Any) -> dict[str, Any]:
        """Compute the outputs, by name. A stack runs plane by plane, and results keep its axes."""
        options = options or RunOptions()
        bound = self.bind(inputs)
        stacks = {ref: v for ref, v in bound.items() if isinstance(v, Image) and v.stack_shape}
        values = (
            self._run_stack(bound, stacks, options)
            if stacks
            else run(self.schedule, bound, options)
        )
        return dict(zip(self.graph.outputs, values, strict=True))

    def _run_stack(
        self, bound: Mapping[Ref, Any], stacks: Mapping[Ref, Image], options: RunOptions
    ) -> list[Tensor]:
        shape, *others = {image.stack_shape for image in stacks.values()}
        if others:
            raise InputError(f"stacks of shapes {shape} and {others[0]} do not pair up")
        planes = zip(*(image.planes() for image in stacks.values()), strict=True)
        results = [
            run(self.schedule, {**bound, **dict(zip(stacks, plane, strict=True))}, share)
            for plane, share in zip(planes, _shares(options, math.prod(shape)), strict=True)
        ]
        return [
            (type(column[0]) if isinstance(column[0], Tensor) else Stack).stack(column, shape)
            for column in zip(*results, strict=True)
        ]


def _shares(options: RunOptions, count: int) -> Iterator[RunOptions]:
    """Options for `count` runs that make up one on the progress bar."""
    report = options.progress

    def progress(index: int, done: float) -> None:
        if report:
            report((index + done) / count)

    return (replace(options, progress=partial(progress, index)) for index in range(count))
