"""Run: compute a schedule's outputs on demand, and free each value after its last reader."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

from graphvision.errors import InputError
from graphvision.graph import Ref
from graphvision.runtime.blocks import cut_blocks, frugal, is_large, paste_block
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, Stage
from graphvision.runtime.steps import Step, failure, size
from graphvision.runtime.threads import parallel_map, using_threads
from graphvision.runtime.tiles import Mosaic, cut, in_memory
from graphvision.tensors.base import Raster, Region
from graphvision.tensors.lazy import is_lazy, loaded

Advance: TypeAlias = Callable[[int], None] | None  # told the pixels of each finished tile


def run(schedule: Schedule, known: Mapping[Ref, Any], options: RunOptions) -> list[Any]:
    """The values of the schedule's outputs, from the inputs and any other known values."""
    with using_threads(options.threads):
        return _Evaluation(schedule, known, options, None).results()


def run_block(
    stage: Stage,
    inputs: Mapping[Ref, Any],
    block: Region,
    halo: int,
    options: RunOptions,
    advance: Advance = None,
    mosaics: Sequence[Mosaic] = (),
) -> list[Raster]:
    """The stage's outputs over `block`, tile by tile, from inputs that cover it and its halo."""
    covered, mosaics = block.grown(halo), mosaics or [Mosaic() for _ in stage.outputs]

    def work(tile: Region) -> None:
        place = (tile.top + block.top, tile.left + block.left, tile.height, tile.width)
        padded = Region(*place, block.image_height, block.image_width).grown(halo)
        around = cropped(inputs, padded.within(covered))
        parts = _Evaluation(stage, around, options, padded).results()
        inner = padded.within(block)
        for mosaic, part in zip(mosaics, parts, strict=True):
            mosaic.paste(part, tile, inner)
        if advance:
            advance(tile.height * tile.width)

    parallel_map(work, cut((block.height, block.width), halo, options))
    return [mosaic.value for mosaic in mosaics]


def _run_in_blocks(
    stage: Stage, inputs: Mapping[Ref, Any], halo: int, options: RunOptions, advance: Advance
) -> list[Raster]:
    """Read, compute and store a block at a time, so that no value need be whole in memory."""
    extent, wholes = stage_extent(stage, inputs), list[Raster]()
    if options.client is None:
        results = _run_here(stage, inputs, extent, halo, options, advance)
    else:
        from graphvision.cluster.blocks import run_on_workers

        results = run_on_workers(stage, inputs, extent, halo, options, advance)
    allocate = (is_large(math.prod(extent)) and options.allocate) or in_memory
    for block, parts in results:
        pairs = zip(stage.outputs, parts, strict=True)
        wholes = wholes or [allocate(ref, part, (), extent) for ref, part in pairs]
        paste_block(wholes, parts, block)
    return wholes


def _run_here(
    stage: Stage,
    inputs: Mapping[Ref, Any],
    extent: tuple[int, ...],
    halo: int,
    options: RunOptions,
    advance: Advance,
) -> Iterator[tuple[Region, list[Raster]]]:
    """Blocks of one size share their arrays. Each thread's heap would keep a freed set."""
    blocks = cut_blocks(extent, halo)
    options = frugal(options, blocks[0], halo)
    mosaics_for = lru_cache(2)(lambda _: [Mosaic() for _ in stage.outputs])
    for block in blocks:
        covering, mosaics = cropped(inputs, block.grown(halo)), mosaics_for(size(block))
        yield block, run_block(stage, covering, block, halo, options, advance, mosaics)


def cropped(values: Mapping[Ref, Any], region: Region) -> dict[Ref, Any]:
    return {ref: v.crop(region) if isinstance(v, Raster) else v for ref, v in values.items()}


def stage_extent(stage: Stage, inputs: Mapping[Ref, Any]) -> tuple[int, ...]:
    """The size of the images that a stage works on; () if it has none."""
    extents = {v.extent: ref for ref, v in inputs.items() if isinstance(v, Raster) and v.extent}
    if len(extents) > 1:
        sizes = " and ".join(f"{ref} is {h}×{w}" for (h, w), ref in extents.items())
        reader = next(step for step in stage.tasks if [*extents.values()][-1] in step.reads)
        raise failure(reader.instances[0], InputError(f"sizes differ: {sizes}"))
    return next(iter(extents), ())


class _Evaluation:
    """The values of one schedule, for the whole image or for one tile."""

    def __init__(
        self, schedule: Schedule, known: Mapping[Ref, Any], options: RunOptions, tile: Region | None
    ) -> None:
        self.schedule, self.options, self.tile = schedule, options, tile
        self.values = dict(known)
        self.readers = dict(schedule.readers)
        self.seconds_in_steps = 0.0
        self.stages_done = 0

    def results(self) -> list[Any]:
        return [self.take(ref) for ref in self.schedule.outputs]

    def take(self, ref: Ref) -> Any:
        if ref not in self.values:
            self._produce(ref)
        self.readers[ref] -= 1
        return self.values[ref] if self.readers[ref] else self.values.pop(ref)

    def _take_whole(self, ref: Ref) -> Any:
        return loaded(self.take(ref))

    def _produce(self, wanted: Ref) -> None:
        producers, values = self.schedule.producers, self.values
        pending = [wanted]
        while pending:
            if pending[-1] in values:
                pending.pop()
                continue
            task = producers[pending[-1]]
            if missing := [ref for ref in task.needs if ref not in values]:
                pending += reversed(missing)
                continue
            pending.pop()
            made = self._call(task) if isinstance(task, Step) else self._tiled(task)
            values.update(p for p in zip(task.outputs, made, strict=True) if self.readers.get(p[0]))
            del made

    def _call(self, step: Step) -> list[Any]:
        take = self.take if self.tile or step.node.samples else self._take_whole
        if not self.options.observe:
            return step.call(take, self.tile)
        # Steps that a streamed port sets off count their own time.
        start = time.perf_counter() - self.seconds_in_steps
        made = step.call(take, self.tile)
        seconds = time.perf_counter() - self.seconds_in_steps - start
        self.seconds_in_steps += seconds
        arrays = (a for value in made if isinstance(value, Raster) for a in value.pixel_arrays())
        names = [instance.name for instance in step.instances]
        self.options.observe(names, seconds, sum(array.nbytes for array in arrays))
        return made

    def _tiled(self, stage: Stage) -> list[Any]:
        inputs = {ref: self.take(ref) for ref in stage.reads}
        options, start = self.options, time.perf_counter()
        extent, halo = stage_extent(stage, inputs), stage.halo(inputs)
        pixels = math.prod(extent)
        advance = self._progress(pixels)
        is_stored = is_large(pixels) and (options.allocate or any(map(is_lazy, inputs.values())))
        if is_stored or (extent and options.client is not None):
            made = _run_in_blocks(stage, inputs, halo, options, advance)
        else:
            inputs = {ref: loaded(value) for ref, value in inputs.items()}
            whole = Region.whole(extent) if extent else None
            if whole and len(cut(extent, halo, options)) > 1:
                made = run_block(stage, inputs, whole, halo, options, advance)
            else:
                made = _Evaluation(stage, inputs, options, whole).results()
                if advance:
                    advance(pixels)
        self.seconds_in_steps += time.perf_counter() - start
        return made

    def _progress(self, pixels: int) -> Advance:
        """What to call with the pixels of each tile of the next stage."""
        report = self.options.progress
        if report is None:
            return None
        stages = sum(isinstance(task, Stage) for task in self.schedule.tasks)
        done, lock = self.stages_done * pixels, threading.Lock()
        self.stages_done += 1

        def advance(more: int) -> None:
            nonlocal done
            with lock:
                done += more
                report(done / (stages * pixels))

        return advance
