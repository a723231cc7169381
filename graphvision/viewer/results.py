"""Every value of a pipeline on one picture. A change reruns only what lies downstream of it."""

import contextlib
import math
import threading
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from graphvision.cache.fingerprints import fingerprints
from graphvision.drawing.pictures import picture
from graphvision.errors import GraphvisionError
from graphvision.graph import Ref
from graphvision.pipeline import Pipeline
from graphvision.runtime.options import RunOptions
from graphvision.runtime.plan import Stage, plan
from graphvision.runtime.run import cropped, run, run_block, stage_extent
from graphvision.tensors.base import Array, Raster, Region
from graphvision.tensors.evidence import Evidence, Posterior
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import loaded

_CORNER = Region.whole((256, 256))


@dataclass
class Store:
    """Values and the time that each took, by fingerprint, oldest first."""

    budget: int = 1 << 30  # bytes; what does not fit is computed when it is asked for
    values: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    def trim(self, kept: set[str]) -> None:
        sizes = {key: _bytes(value) for key, value in self.values.items()}
        excess = sum(sizes.values()) - self.budget
        for key, size in sizes.items():
            if excess > 0 and key not in kept:
                excess -= size
                del self.values[key]


def _bytes(value: object) -> int:
    return sum(a.nbytes for a in value.pixel_arrays()) if isinstance(value, Raster) else 1 << 12


def warm_up(pipeline: Pipeline, inputs: Mapping[str, Any]) -> None:
    """Run on a corner, so that loading and compiling kernels counts in no node's time."""
    corners = {
        name: value.crop(_CORNER) if isinstance(value, Raster) else value
        for name, value in inputs.items()
    }
    with contextlib.suppress(GraphvisionError), warnings.catch_warnings(action="ignore"):
        pipeline.run(**corners)


class Results:
    """Making one computes the outputs, and keeps as much on the way as the store holds."""

    def __init__(
        self, pipeline: Pipeline, inputs: Mapping[str, Any], options: RunOptions, store: Store
    ) -> None:
        self.pipeline, self.graph = pipeline, pipeline.graph
        self.options, self.store = options, store
        given = {name: value for name, value in inputs.items() if name in self.graph.inputs}
        pipeline.bind(given)  # names an input that is missing
        self.inputs = {Ref(name): loaded(pipeline.converted(name, v)) for name, v in given.items()}
        self.image = next((r for r, value in self.inputs.items() if isinstance(value, Image)), None)
        self.keys = fingerprints(self.graph, self.inputs)
        self.computed: set[str] = set()  # the instances that this version had to run
        self._kept = self._choose()
        self._compute(self._kept)

    @cached_property
    def background(self) -> Array | None:
        return picture(self.inputs[self.image]) if self.image else None

    @cached_property
    def pixels(self) -> int:
        rasters = (value for value in self.inputs.values() if isinstance(value, Raster))
        return max((math.prod(raster.extent) for raster in rasters), default=1)

    def _choose(self) -> list[Ref]:
        """The outputs, and what leads to them from the last backwards."""
        chosen, room = dict.fromkeys(self.graph.outputs.values()), self.store.budget
        needed = {ref.source for ref in chosen}
        for name, instance in reversed(list(self.graph.instances.items())):
            if name not in needed:
                continue
            needed.update(ref.source for _, ref in instance.reads())
            for ref in instance.outputs:
                kind = self.graph.types[ref]
                planes = 8 if issubclass(kind, Evidence | Posterior) else issubclass(kind, Raster)
                if (size := 4 * planes * self.pixels) <= room:
                    chosen[ref], room = None, room - size
        return list(chosen)

    def has(self, ref: Ref) -> bool:
        return ref in self.inputs or self.keys.get(ref) in self.store.values

    def seconds(self, instance: str) -> float | None:
        """Summed over threads. Instances that were computed together share their time equally."""
        return self.store.seconds.get(self.keys.get(self.graph.instances[instance].outputs[0], ""))

    def value(self, ref: Ref) -> Any:
        if ref in self.inputs:
            return self.inputs[ref]
        if not self.has(ref):
            self._compute([ref])
        return self.store.values[self.keys[ref]]

    def part(self, ref: Ref, region: Region) -> Raster | None:
        """A region of a value, computed alone if it can be; None if the value has other pixels."""
        extent = region.image_height, region.image_width
        if not self.has(ref):
            known = self._known()
            tasks = plan(self.graph, [ref], known).tasks
            if len(tasks) == 1 and isinstance(stage := tasks[0], Stage):
                inputs = {read: known[read] for read in stage.reads}
                if stage_extent(stage, inputs) == extent:
                    halo = stage.halo(inputs)
                    inputs = cropped(inputs, region.grown(halo))
                    return run_block(stage, inputs, region, halo, self.options)[0]
        value = self.value(ref)
        return value.crop(region) if isinstance(value, Raster) and value.extent == extent else None

    def _known(self) -> dict[Ref, Any]:
        stored = self.store.values
        return {ref: stored[key] for ref, key in self.keys.items() if key in stored} | self.inputs

    def _compute(self, wanted: Sequence[Ref]) -> None:
        known, lock = self._known(), threading.Lock()
        missing = [ref for ref in wanted if ref not in known]
        spent: dict[str, float] = defaultdict(float)

        def observe(names: Sequence[str], seconds: float, _: int) -> None:
            with lock:
                for name in names:
                    spent[name] += seconds / len(names)

        made = run(plan(self.graph, missing, known), known, replace(self.options, observe=observe))
        self.store.values.update(zip(map(self.keys.__getitem__, missing), made, strict=True))
        self.store.trim({self.keys[ref] for ref in [*self._kept, *wanted]})
        self.computed.update(spent)
        for name, seconds in spent.items():
            self.store.seconds[self.keys[self.graph.instances[name].outputs[0]]] = seconds
