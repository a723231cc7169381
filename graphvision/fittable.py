"""A pipeline as `graphvision fit` uses it: its values can be changed, and its parts run alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from graphvision.errors import InputError, PipelineError, Position, Problem
from graphvision.graph import Graph, Ref
from graphvision.language import sources
from graphvision.language.check import check, explain
from graphvision.language.drafts import WEIGHTS, Draft, Wire
from graphvision.language.expand import expand
from graphvision.language.fitted import fill_weights, gathered_sources, read_weights
from graphvision.language.overrides import override
from graphvision.language.parse import parse
from graphvision.language.syntax import axis_label
from graphvision.language.weights_file import FittedNode, WeightsFile
from graphvision.node_type import Fit, resolve
from graphvision.parameters import Supplied
from graphvision.pipeline import Pipeline
from graphvision.runtime.densities import bypass_densities
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import plan
from graphvision.runtime.run import run
from graphvision.runtime.volumes import as_volumes
from graphvision.tensors.evidence import Labels
from graphvision.tensors.volumes import as_stack


@dataclass(frozen=True, eq=False)
class Fittable:
    """A pipeline in the course of being fitted. Only the authors of fitters need it.

    Nodes are named as in `graph.instances`, such as "inner/step[sigma=4]".

    Attributes:
        start: The weights file that the pipeline names, if any.
        values: The values that have been fitted so far, by node and parameter.
    """

    name: str
    graph: Graph
    drafts: Mapping[str, Draft]
    start: WeightsFile | None
    options: RunOptions = field(default_factory=RunOptions)
    values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @classmethod
    def load(cls, source: str | PathLike[str] | Pipeline, /, **params: Any) -> Self:
        """Like `graphvision.load`, but parameters that are yet to be fitted may have no value."""
        problems: list[Problem] = []
        if isinstance(source, Pipeline):
            name, syntax = source.name, override(source.document.syntax, params, problems)
        else:
            path = sources.locate(fspath(source), Position("graphvision", Path()))
            name, syntax = path.stem, override(sources.read_file(path, problems), params, problems)
        document = parse(syntax, problems)
        if document.reads_param(WEIGHTS):
            message = "`$weights` hides the param that names a weights file; rename it"
            raise PipelineError([*problems, Problem(syntax.position, message)])
        expansion = fill_weights(expand(document, problems), problems)
        graph = check(expansion, problems)
        own = [read_weights(each, expansion.drafts) for each in expansion.weights if not each.depth]
        return cls(name, graph, {d.name: d for d in expansion.drafts}, next(iter(own), None))

    @property
    def nodes(self) -> dict[str, Fit]:
        """The nodes that have something to fit and that an output needs, in dependency order."""
        return {
            name: instance.node.fit
            for name, instance in self.graph.instances.items()
            if instance.node.fit
            and name == self.points(name)[0]
            and self.free(name)
            and self.outputs_after(name)
        }

    def points(self, node: str) -> list[str]:
        """Return the points of the node's sweep if they share their values, or else just it."""
        fit, path = self.drafts[node].node.fit, self.drafts[node].path
        if not (fit and fit.shared):
            return [node]
        names = [name for name in self.graph.instances if self.drafts[name].path == path]
        settings = [
            {k: v for k, v in self.graph.instances[name].parameters.items() if type(v) is not Ref}
            for name in names
        ]
        return names if all(each == settings[0] for each in settings) else [node]

    def fitter(self, node: str) -> Callable[..., Any] | None:
        """Return the node's own fitting function, or None if it names none."""
        named = self.nodes[node].fitter
        return resolve(named) if named else None

    def free(self, node: str) -> dict[str, Any]:
        """Return the current value of each fittable parameter, or None where it has none yet."""
        instance, draft = self.graph.instances[node], self.drafts[node]
        found = {}
        for name in instance.node.fit.parameters if instance.node.fit else ():
            if not isinstance(draft.arguments.get(name), Wire) and name not in instance.coordinates:
                found[name] = instance.parameters.get(name)
                if instance.node.parameters[name].supplied is Supplied.WEIGHTS:
                    found[name] = found[name] or [1.0] * len(gathered_sources(draft))
        return found

    def labels(self, node: str) -> Labels | None:
        """Return the labels of the node's result, if it has any."""
        return self.graph.labels.get(self.graph.instances[node].outputs[0])

    def updated(self, node: str, values: Mapping[str, Any]) -> Self:
        """Return a copy with new values for one node, or raise `InputError` for an invalid one."""
        instance, parameters = self.graph.instances[node], {}
        for name, value in values.items():
            try:
                parameters[name] = instance.node.parameters[name].validate(value)
            except ValidationError as error:
                raise InputError(f"{node}: the fitted {name} {explain(error)}") from None
        instances = dict(self.graph.instances)
        for name in self.points(node):
            instances[name] = replace(
                instances[name], parameters={**instances[name].parameters, **parameters}
            )
        graph = replace(self.graph, instances=instances)
        merged = {**self.values, node: {**self.values.get(node, {}), **values}}
        return replace(self, graph=graph, values=merged)

    def after(self, node: str) -> set[str]:
        """Return the node, and all that depend on it."""
        after = set(self.points(node))
        for name, instance in self.graph.instances.items():
            if any(ref.source in after for _, ref in instance.reads()):
                after.add(name)
        return after

    def outputs_after(self, node: str) -> list[str]:
        """Return the names of the outputs that depend on the node."""
        after = self.after(node)
        return [name for name, ref in self.graph.outputs.items() if ref.source in after]

    def bind(self, **inputs: Any) -> dict[Ref, Any]:
        """Convert the inputs to the `known` values that the methods below take."""
        given = {name: self.graph.inputs[name].convert(value) for name, value in inputs.items()}
        given = as_volumes(self.graph.dims, given)
        return {Ref(name): v for name, v in (dict.fromkeys(self.graph.optional) | given).items()}

    def _computed(self, wanted: Sequence[Ref], known: Mapping[Ref, Any]) -> list[Any]:
        schedule = plan(self.graph, wanted, known)
        for name in self.graph.inputs:
            if Ref(name) in schedule.readers and Ref(name) not in known:
                raise InputError(f"{self.name} needs the input {name!r}, which examples lack")
        return run(schedule, known, self.options)

    def arguments(self, node: str, known: Mapping[Ref, Any]) -> dict[str, Any]:
        """Compute the node's arguments, both ports and parameters, by name."""
        return self.arguments_of([node], known)[0]

    def arguments_of(self, nodes: Sequence[str], known: Mapping[Ref, Any]) -> list[dict[str, Any]]:
        """Compute the `arguments` of several nodes in one run."""
        instances = [self.graph.instances[node] for node in nodes]
        refs = [ref for instance in instances for _, ref in instance.reads()]
        value = dict(zip(refs, self._computed(refs, known), strict=True))
        every = []
        for each in instances:
            found = {k: value[v] if isinstance(v, Ref) else v for k, v in each.parameters.items()}
            for name, wires in each.ports.items():
                gathers = each.node.ports[name].gathers
                found[name] = [value[ref] for ref in wires] if gathers else value[wires[0]]
            every.append(found)
        return every

    def before(self, node: str, known: Mapping[Ref, Any]) -> dict[Ref, Any]:
        """Compute the values that later nodes need and this node does not affect, for reuse."""
        after = self.after(node)
        wirings = self.graph, bypass_densities(self.graph)  # the node's values decide which is run
        reads = (ref for g in wirings for name in after for _, ref in g.instances[name].reads())
        refs = sorted({ref for ref in reads if ref.source not in after})
        refs = [ref for ref in refs if ref.source in self.graph.instances or ref in known]
        return dict(zip(refs, self._computed(refs, known), strict=True))

    def outputs(self, names: Sequence[str], known: Mapping[Ref, Any]) -> dict[str, Any]:
        """Compute these outputs, starting from the `known` values."""
        refs = [self.graph.outputs[name] for name in names]
        return dict(zip(names, map(as_stack, self._computed(refs, known)), strict=True))

    def weights(self, record: Mapping[str, Any]) -> WeightsFile:
        """Return the starting file's values, updated with those that have been fitted.

        Args:
            record: What this fit was done on, in values that JSON can hold.
        """
        start = self.start or WeightsFile(self.name, {})
        uses = {(n, d.node.name) for d in self.drafts.values() for n in (d.name, "/".join(d.path))}
        nodes = {name: entry for name, entry in start.nodes.items() if (name, entry.use) in uses}
        for node, values in self.values.items():
            draft = self.drafts[node]
            key = "/".join(draft.path) if len(points := self.points(node)) > 1 else node
            old = nodes.get(node) or nodes.get("/".join(draft.path))
            old = old or FittedNode(draft.node.name, {})
            nodes = {
                name: entry for name, entry in nodes.items() if name == key or name not in points
            }
            stored, replaces = {**old.values, **values}, dict(old.replaces)
            for name, value in values.items():
                if draft.node.parameters[name].supplied is Supplied.WEIGHTS:
                    stored[name] = dict(zip(gathered_sources(draft), value, strict=True))
                if name in draft.arguments:
                    replaces[name] = axis_label(draft.arguments[name])
            nodes[key] = FittedNode(old.use, stored, replaces)
        return WeightsFile(self.name, nodes, (*start.fitted_on, record))
