"""A recorded call of a node, which the checks repeat with other data."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from graphvision import registry
from graphvision.errors import NodeError, Position
from graphvision.graph import Instance, Ref
from graphvision.pipeline import Pipeline, through_film
from graphvision.runtime.films import FilmValues, takes_film
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import plan
from graphvision.runtime.run import run
from graphvision.runtime.steps import Step
from graphvision.runtime.volumes import as_volumes
from graphvision.tensors.base import Raster, Region, Tensor
from graphvision.tensors.film import Film
from graphvision.tensors.image import Image, measured
from graphvision.tensors.lazy import loaded
from graphvision.tensors.maps import Map
from graphvision.tensors.volumes import as_stack, stack_shape


@dataclass(frozen=True, eq=False)
class Call:
    instance: Instance
    values: Mapping[Ref, Any]  # those that it reads

    @classmethod
    def of(
        cls, function: Callable[..., Any], inputs: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Self:
        node = next((n for n in registry.all_nodes() if n.function is function), None)
        if node is None:
            raise AssertionError(f"{function.__name__} is not a node; decorate it with @node")
        given = inspect.signature(function).bind(*inputs, **keywords).arguments
        values: dict[Ref, Any] = {}
        ports = {}
        for name, port in node.ports.items():
            if given.get(name) is not None:
                members = given[name] if port.gathers else [given[name]]
                wired = {
                    Ref(f"{name}[{i}]" if port.gathers else name): m for i, m in enumerate(members)
                }
                values |= {ref: _converted(member, port.types) for ref, member in wired.items()}
                ports[name] = tuple(wired)
        is_stack = any(map(stack_shape, values.values()))
        dims = (3,) if is_stack and 3 in node.dims else node.dims
        values = {ref: measured(value) for ref, value in as_volumes(dims, values).items()}
        parameters = {
            name: parameter.validate(given[name]) if name in given else parameter.default
            for name, parameter in node.parameters.items()
        }
        code = function.__code__
        position = Position(code.co_filename, Path(), code.co_firstlineno)
        return cls(Instance(node.name, (node.name,), {}, position, node, ports, parameters), values)

    @cached_property
    def extent(self) -> tuple[int, ...]:
        rasters = (value for value in self.values.values() if isinstance(value, Raster))
        return next((raster.extent for raster in rasters if raster.extent), ())

    @cached_property
    def halo(self) -> int:
        return Step((self.instance,)).reach(self.values)

    @cached_property
    def expected(self) -> list[Any]:
        return self.results()

    def results(self, region: Region | None = None) -> list[Any]:
        """The outputs as the scheduler would get them, for the whole image or one tile of it."""
        values = self.values
        if region:
            values = {r: v.crop(region) if isinstance(v, Raster) else v for r, v in values.items()}
        elif self.instance.node.is_local and self.extent:
            region = Region.whole(self.extent, len(self.extent))
        try:
            made = Step((self.instance,)).call(values.__getitem__, region)
            return [list(value) if isinstance(value, Iterator) else value for value in made]
        except NodeError as error:
            raise AssertionError(str(error)) from error.__cause__

    def given(self, values: Mapping[Ref, Any]) -> Self:
        return replace(self, values={**self.values, **values})


def _converted(value: Any, kinds: Sequence[type]) -> Any:
    if isinstance(value, Film):
        return Film.of([_converted(frame, kinds) for frame in value], value.interval)
    if isinstance(value, tuple(kinds)) or not issubclass(kinds[0], Tensor):
        return value
    if issubclass(kinds[0], Map) and (stack := Image.convert(value)).stack_shape:
        return kinds[0].stack(list(map(kinds[0].convert, stack.planes())), stack.stack_shape)
    return kinds[0].convert(value)


def _film_arguments(film: FilmValues, instance: Instance) -> Iterator[tuple[Ref, Any]]:
    """What an instance reads of the first film in a stack, or of its first frame."""
    for _, ref in instance.reads():
        value = film.for_film(ref, (0,) * (len(film.shape) - 1))
        if isinstance(value, Film):
            value = Film.of(list(value), value.interval) if instance.node.takes_film else value[0]
        yield ref, measured(loaded(value))


def calls_in(pipeline: Pipeline, inputs: Mapping[str, Any]) -> Iterator[Call]:
    graph, sweeps = pipeline.graph, defaultdict(list)
    for instance in graph.instances.values():
        sweeps[instance.path].append(instance)
    chosen = dict.fromkeys(end for sweep in sweeps.values() for end in (sweep[0], sweep[-1]))
    wanted = list({ref: None for instance in chosen for _, ref in instance.reads()})
    bound = pipeline.bind(inputs)  # names an input that is missing or unknown
    if takes_film(graph):
        film = through_film(pipeline, wanted, bound, RunOptions())
        calls = [Call(each, dict(_film_arguments(film, each))) for each in chosen]
    else:
        known = {
            Ref(name): loaded(pipeline.converted(name, value)) for name, value in inputs.items()
        }
        known = as_volumes(graph.dims, known | {r: loaded(as_stack(v)) for r, v in bound.items()})
        values = dict(zip(wanted, run(plan(graph, wanted), known, RunOptions()), strict=True))
        calls = [Call(each, {ref: values[ref] for _, ref in each.reads()}) for each in chosen]
    # The end of a sweep over scales is too small to check a halo on.
    firsts = {call.instance.path: call.extent for call in reversed(calls)}
    return (call for call in calls if call.extent >= firsts[call.instance.path])
