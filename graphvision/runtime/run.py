"""Running a schedule on this process's threads: whole, tile by tile, or block by block."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from graphvision.errors import InputError
from graphvision.graph import Ref
from graphvision.runtime.blas import one_blas_thread
from graphvision.runtime.blocks import (
    cut_blocks,
    is_large,
    paste_block,
    release_freed_memory,
    with_low_memory_tiles,
)
from graphvision.runtime.blockwise import working_in_blocks
from graphvision.runtime.evaluator import Take, evaluate
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, Stage
from graphvision.runtime.steps import Step, failure
from graphvision.runtime.threads import parallel_map, using_device, using_threads
from graphvision.runtime.tiles import Mosaic, cut, in_memory
from graphvision.tensors.base import Margin, Raster, Region, dimensions
from graphvision.tensors.image import measured
from graphvision.tensors.lazy import is_lazy, loaded

Advance: TypeAlias = Callable[[int], None] | None  # told the pixels of each finished tile


class StageWork(NamedTuple):
    """A stage with the values that it reads."""

    stage: Stage
    inputs: Mapping[Ref, Any]
    extent: tuple[int, ...]
    halo: Margin
    advance: Advance


class OnThreads:
    """The placement that computes each task at once, for the whole image or for one `tile`."""

    def __init__(self, schedule: Schedule, options: RunOptions, tile: Region | None = None) -> None:
        self.schedule, self.options, self.tile = schedule, options, tile
        self._seconds_counted = 0.0
        self._stages_done = 0

    def step(self, step: Step, take: Take) -> list[Any]:
        if not self.options.observe:
            return self._call(step, take)
        # A streamed port runs other steps during this call. They count their own time.
        start = time.perf_counter() - self._seconds_counted
        made = self._call(step, take)
        seconds = time.perf_counter() - self._seconds_counted - start
        self._seconds_counted += seconds
        arrays = (a for value in made if isinstance(value, Raster) for a in value.pixel_arrays())
        names = [instance.name for instance in step.instances]
        self.options.observe(names, seconds, sum(getattr(a, "nbytes", 0) for a in arrays))
        return made

    def _call(self, step: Step, take: Take) -> list[Any]:
        with using_device(self.options.device):
            if self.tile:
                return step.call(take, self.tile)
            with working_in_blocks(self.options, step.node.memory):
                return step.call(take if step.node.samples else lambda ref: loaded(take(ref)), None)

    def stage(self, stage: Stage, inputs: Mapping[Ref, Any]) -> list[Any]:
        start = time.perf_counter()
        extent = stage_extent(stage, inputs)
        advance = self._progress(math.prod(extent))
        work = StageWork(stage, inputs, extent, stage.halo(inputs, len(extent)), advance)
        made = self._in_blocks(work) if self.uses_blocks(work) else self._in_memory(work)
        self._seconds_counted += time.perf_counter() - start
        return made

    def uses_blocks(self, work: StageWork) -> bool:
        is_on_disk = self.options.allocate is not None or any(map(is_lazy, work.inputs.values()))
        return is_on_disk and is_large(math.prod(work.extent))

    def blocks(self, work: StageWork) -> Iterator[tuple[Region, list[Raster]]]:
        """Each block with the stage's outputs over it, which are valid until the next block."""
        stage, inputs, extent, halo, advance = work
        blocks = cut_blocks(extent, halo)
        options = with_low_memory_tiles(self.options, blocks[0], halo)
        # Blocks of one size share their arrays. Each thread's heap would keep a freed set.
        mosaics_for = lru_cache(2)(lambda _: [Mosaic() for _ in stage.outputs])
        for block in blocks:
            covering, mosaics = cropped(inputs, block.grown(halo)), mosaics_for(block.shape)
            yield block, run_block(stage, covering, block, halo, options, advance, mosaics)

    def _in_blocks(self, work: StageWork) -> list[Any]:
        """Read, compute and store a block at a time, so that no value need be whole in memory."""
        stage, extent = work.stage, work.extent
        allocate = (is_large(math.prod(extent)) and self.options.allocate) or in_memory
        wholes: list[Raster] = []
        for block, parts in self.blocks(work):
            pairs = zip(stage.outputs, parts, strict=True)
            wholes = wholes or [allocate(ref, part, (), extent) for ref, part in pairs]
            paste_block(wholes, parts, block)
            release_freed_memory()
        return wholes

    def _in_memory(self, work: StageWork) -> list[Any]:
        stage, inputs, extent, halo, advance = work
        inputs = {ref: loaded(value) for ref, value in inputs.items()}
        if len(extent) == 2 and (parts := stage.unchained(inputs)):
            made = evaluate(parts, inputs, OnThreads(parts, replace(self.options, progress=None)))
            if advance:
                advance(math.prod(extent))
            return made
        whole = Region.whole(extent, len(extent)) if extent else None
        if whole and len(cut(extent, halo, self.options, stage.pace.call_pixels)) > 1:
            return run_block(stage, inputs, whole, halo, self.options, advance)
        with stage.pace.timing(math.prod(extent)):
            made = evaluate(stage, inputs, OnThreads(stage, self.options, whole))
        if advance:
            advance(math.prod(extent))
        return made

    def _progress(self, pixels: int) -> Advance:
        """What to call with the pixels of each tile of the next stage."""
        report = self.options.progress
        if report is None:
            return None
        stages = sum(isinstance(task, Stage) for task in self.schedule.tasks)
        done, lock = self._stages_done * pixels, threading.Lock()
        self._stages_done += 1

        def advance(more: int) -> None:
            nonlocal done
            with lock:
                done += more
                report(done / (stages * pixels))

        return advance


def run(
    schedule: Schedule,
    known: Mapping[Ref, Any],
    options: RunOptions,
    placement: type[OnThreads] = OnThreads,
) -> list[Any]:
    """The values of the schedule's outputs, from the inputs and any other known values."""
    known = {ref: measured(value) for ref, value in known.items()}
    with using_threads(options.threads), one_blas_thread():
        return evaluate(schedule, known, placement(schedule, options))


def run_block(
    stage: Stage,
    inputs: Mapping[Ref, Any],
    block: Region,
    halo: Margin,
    options: RunOptions,
    advance: Advance = None,
    mosaics: Sequence[Mosaic] = (),
) -> list[Raster]:
    """The stage's outputs over `block`, tile by tile, from inputs that cover it and its halo."""
    covered, mosaics = block.grown(halo), mosaics or [Mosaic() for _ in stage.outputs]
    split = None if isinstance(halo, tuple) else stage.split(inputs)

    def work(tile: Region) -> None:
        with stage.pace.timing(math.prod(tile.grown(halo).shape)):
            compute(tile)
        if advance:
            advance(math.prod(tile.shape))

    def compute(tile: Region) -> None:
        steps, padded = stage, tile.placed_in(block).grown(halo)
        values = cropped(inputs, padded.within(covered))
        if split:
            first, steps, margin = split
            narrow = tile.placed_in(block).grown(margin)
            made = evaluate(first, values, OnThreads(first, options, padded))
            values.update(zip(first.outputs, made, strict=True))
            del made
            values, padded = cropped(values, narrow.within(padded), copy=True), narrow
        parts = evaluate(steps, values, OnThreads(steps, options, padded))
        inner = padded.within(block)
        for mosaic, part in zip(mosaics, parts, strict=True):
            mosaic.paste(part, tile, inner)

    parallel_map(work, cut(block.shape, halo, options, stage.pace.call_pixels))
    return [mosaic.value for mosaic in mosaics]


def cropped(values: Mapping[Ref, Any], region: Region, copy: bool = False) -> dict[Ref, Any]:
    """With `copy` the parts are contiguous, which saves each of their readers a copy."""
    parts = dict(values)
    for ref, value in values.items():
        if isinstance(value, Raster):
            part = value.crop(region)
            parts[ref] = part.map_pixels(np.ascontiguousarray) if copy else part
    return parts


def stage_extent(stage: Stage, inputs: Mapping[Ref, Any]) -> tuple[int, ...]:
    """The size of the images that a stage works on; () if it has none."""
    extents = {v.extent: ref for ref, v in inputs.items() if isinstance(v, Raster) and v.extent}
    if len(extents) > 1:
        sizes = " and ".join(f"{ref} is {dimensions(extent)}" for extent, ref in extents.items())
        reader = next(step for step in stage.tasks if [*extents.values()][-1] in step.reads)
        raise failure(reader.instances[0], InputError(f"sizes differ: {sizes}"))
    return next(iter(extents), ())
