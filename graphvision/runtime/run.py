"""Run: compute a schedule's outputs on demand, and free each value after its last reader."""

import itertools
import time
from collections.abc import Callable, Mapping
from typing import Any

from graphvision.errors import InputError
from graphvision.graph import Ref
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Schedule, Stage
from graphvision.runtime.steps import Step, failure
from graphvision.runtime.threads import parallel_map, using_threads
from graphvision.runtime.tiles import Mosaic, cut
from graphvision.tensors.base import Raster, Region


def run(schedule: Schedule, known: Mapping[Ref, Any], options: RunOptions) -> list[Any]:
    """The values of the schedule's outputs, from the inputs and any other known values."""
    with using_threads(options.threads):
        return _Evaluation(schedule, known, options, None).results()


def run_tile(
    stage: Stage, inputs: Mapping[Ref, Any], padded: Region, options: RunOptions
) -> list[Raster]:
    """The stage's outputs over `padded`, right wherever the halo lies within it."""
    cropped = {r: v.crop(padded) if isinstance(v, Raster) else v for r, v in inputs.items()}
    return _Evaluation(stage, cropped, options, padded).results()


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
        if not self.options.observe:
            return step.call(self.take, self.tile)
        # Steps that a streamed port sets off count their own time.
        start = time.perf_counter() - self.seconds_in_steps
        made = step.call(self.take, self.tile)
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
        tiles = cut(extent, halo, options) if extent else []
        advance = self._progress(max(len(tiles), 1))
        if len(tiles) <= 1:
            made = _Evaluation(stage, inputs, options, next(iter(tiles), None)).results()
            advance()
        else:
            mosaics = [Mosaic() for _ in stage.outputs]

            def work(tile: Region) -> None:
                padded = tile.grown(halo)
                parts = run_tile(stage, inputs, padded, options)
                for mosaic, part in zip(mosaics, parts, strict=True):
                    mosaic.paste(part, tile, padded)
                advance()

            parallel_map(work, tiles)
            made = [mosaic.value for mosaic in mosaics]
        self.seconds_in_steps += time.perf_counter() - start
        return made

    def _progress(self, tiles: int) -> Callable[[], None]:
        """What to call after each tile of the next stage."""
        report = self.options.progress
        if report is None:
            return lambda: None
        stages = sum(isinstance(task, Stage) for task in self.schedule.tasks)
        done = itertools.count(self.stages_done * tiles + 1)
        self.stages_done += 1
        return lambda: report(next(done) / (stages * tiles))
