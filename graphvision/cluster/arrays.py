"""A pipeline as a dask graph: dask arrays in, dask arrays out, and nothing computed."""

from collections.abc import Mapping, Sequence
from operator import getitem
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np

from graphvision.cluster.parcels import Parcel, plugin_modules
from graphvision.cluster.pieces import Grid, Pieces, image_pieces, later
from graphvision.cluster.workers import for_one_task
from graphvision.errors import InputError
from graphvision.graph import Graph, Ref
from graphvision.runtime.memory import check_memory
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, Stage
from graphvision.runtime.run import cropped, run, run_block
from graphvision.runtime.stacks import common_stack, plane_of, stacked
from graphvision.runtime.steps import Step
from graphvision.signature import argument_names
from graphvision.tensors.base import Array, Raster, Region, Tensor
from graphvision.tensors.evidence import Evidence, Posterior
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import Index
from graphvision.tensors.maps import Map

if TYPE_CHECKING:
    from graphvision.pipeline import Pipeline


def run_lazily(
    pipeline: "Pipeline", inputs: Mapping[str, Any], options: RunOptions
) -> dict[str, Any]:
    """Maps, likelihoods and posteriors as dask arrays, chunked like the input; others delayed."""
    graph, lazy = pipeline.graph, {}
    for name, array in inputs.items():
        if isinstance(array, da.Array) and graph.inputs.get(name) is Image:
            if np.isnan(array.size):
                raise InputError(f"input {name!r}: call compute_chunk_sizes() on it first")
            is_masked = isinstance(array._meta, np.ma.MaskedArray)
            samples = da.ma.getdata(array) if is_masked else array
            lazy[name] = Image.of(samples, da.ma.getmaskarray(array) if is_masked else None)
    others = dask.compute({name: v for name, v in inputs.items() if name not in lazy})[0]
    if not lazy:
        return pipeline.run(options, **others)
    bound = pipeline.bind(others | lazy)
    check_memory(graph, pipeline.schedule, bound, options, holds_results=False)
    shape = common_stack(bound)
    first: Any = next(iter(lazy.values()))
    builder = _Builder(graph, pipeline.schedule, Grid.of(first.channels), for_one_task(options))
    planes = [
        builder.outputs({ref: plane_of(value, index) for ref, value in bound.items()})
        for index in np.ndindex(shape)
    ]
    columns = (_stacked(column, shape) for column in zip(*planes, strict=True))
    return dict(zip(graph.outputs, columns, strict=True))


class _Builder:
    """Makes the tasks of one plane: one for each whole-image step, and each block of a stage."""

    def __init__(self, graph: Graph, schedule: Schedule, grid: Grid, options: RunOptions) -> None:
        self.graph, self.schedule, self.grid, self.options = graph, schedule, grid, options
        self.modules = plugin_modules(graph.instances.values())
        self.parcels = {task: Parcel(task, self.modules) for task in schedule.tasks}

    def outputs(self, inputs: Mapping[Ref, Any]) -> list[Any]:
        values = {ref: self._input(value) for ref, value in inputs.items()}
        for task in self.schedule.tasks:
            reads = {ref: values[ref] for ref in task.reads}
            in_pieces = any(isinstance(value, Pieces) for value in reads.values())
            halo = _fixed_halo(task) if isinstance(task, Stage) and in_pieces else None
            made = self._whole(task, reads) if halo is None else self._by_block(task, reads, halo)
            values |= zip(task.outputs, made, strict=True)
        return [self._result(ref, values[ref]) for ref in self.schedule.outputs]

    def _input(self, value: Any) -> Any:
        if isinstance(value, Image) and isinstance(value.channels, da.Array):
            if (own := Grid.of(value.channels)).whole == self.grid.whole:
                return image_pieces(value, self.grid)
            return image_pieces(value, own).over(own.whole)
        return later(_opened, Parcel(value, self.modules))

    def _whole(self, task: Step | Stage, reads: Mapping[Ref, Any]) -> list[Any]:
        samples = isinstance(task, Step) and task.node.samples
        arguments = [self._entire(value, samples) for value in reads.values()]
        made = later(_run_whole, self.parcels[task], list(reads), self.options, on=arguments)
        return [dask.delayed(getitem)(made, number) for number in range(len(task.outputs))]

    def _entire(self, value: Any, samples: bool = False) -> Any:
        if not isinstance(value, Pieces):
            return value
        return (
            value.sampled if samples and value.sampled is not None else value.over(self.grid.whole)
        )

    def _by_block(self, task: Step | Stage, reads: Mapping[Ref, Any], halo: int) -> list[Pieces]:
        made, wholes = {}, {ref for ref, value in reads.items() if not isinstance(value, Pieces)}
        for block in self.grid.blocks(self.grid.whole):
            parts = [v if ref in wholes else v.over(block.grown(halo)) for ref, v in reads.items()]
            fixed = (self.parcels[task], list(reads), wholes, block, halo, self.options)
            made[block] = later(_run_block, *fixed, on=parts)
        return [
            Pieces(self.grid, {b: dask.delayed(getitem)(both, number) for b, both in made.items()})
            for number in range(len(task.outputs))
        ]

    def _result(self, ref: Ref, value: Any) -> Any:
        kind, labels = self.graph.types[ref], self.graph.labels.get(ref)
        lead: Index
        if issubclass(kind, Map):
            lead, dtype = (), np.dtype(kind.dtype)
        elif issubclass(kind, Evidence | Posterior) and labels:
            lead, dtype = (len(labels),), np.dtype("f8" if issubclass(kind, Evidence) else "f4")
        else:
            return self._entire(value)
        parts = value.parts if isinstance(value, Pieces) else {self.grid.whole: value}
        rows: dict[int, list[Any]] = {}
        for block, part in parts.items():
            shape = (*lead, block.height, block.width)
            chunk = da.from_delayed(later(_array, ref, shape, dtype, on=[part]), shape, dtype)
            rows.setdefault(block.top, []).append(chunk)
        return da.block(list(rows.values()))


def _fixed_halo(stage: Stage) -> int | None:
    """None if it depends on a value that only the run will give."""
    for instance in (instance for step in stage.tasks for instance in step.instances):
        names = argument_names(rule) if callable(rule := instance.node.halo) else ()
        if any(isinstance(instance.parameters[name], Ref) for name in names):
            return None
    return stage.halo({})


def _stacked(planes: Sequence[Any], shape: Index) -> Any:
    if not shape:
        return planes[0]
    if not isinstance(planes[0], da.Array):
        return later(_stack, shape, on=planes)
    return da.stack(planes).reshape(shape + planes[0].shape)


def _stack(shape: Index, *planes: Any) -> Tensor:
    return stacked(planes, shape)


def _opened(parcel: Parcel) -> Any:
    return parcel.value


def _run_whole(parcel: Parcel, refs: Sequence[Ref], options: RunOptions, *values: Any) -> list[Any]:
    task = parcel.value
    return run(Schedule((task,), task.outputs), dict(zip(refs, values, strict=True)), options)


def _run_block(
    parcel: Parcel,
    refs: Sequence[Ref],
    wholes: set[Ref],
    block: Region,
    halo: int,
    options: RunOptions,
    *values: Any,
) -> list[Raster]:
    inputs = dict(zip(refs, values, strict=True))
    for ref in (ref for ref in wholes if isinstance(inputs[ref], Raster)):
        if inputs[ref].extent not in ((), (block.image_height, block.image_width)):
            raise InputError(f"{ref} differs in size from the dask array")
    inputs |= cropped({ref: inputs[ref] for ref in wholes}, block.grown(halo))
    return run_block(parcel.value, inputs, block, halo, options)


def _array(ref: Ref, shape: Index, dtype: np.dtype[Any], tensor: Tensor) -> Array:
    if (array := np.asarray(tensor, dtype)).shape != shape:
        raise InputError(f"{ref} is not of the input's size, so it cannot be a lazy array")
    return array
