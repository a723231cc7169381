"""The memory that a run adds to a process which has the pipeline loaded and the image read."""

import re
from collections.abc import Iterator
from pathlib import Path

import graphvision
from benchmarks.child import in_child
from benchmarks.page import Row, figure
from benchmarks.races import EDGES, SCENE_OF, TASKS
from benchmarks.scenes import scene_inputs
from benchmarks.settings import Settings
from benchmarks.speed import WARM_UP_SIDE


def peak_bytes() -> int:
    """This process's peak resident size. `getrusage` would count its parent's peak too."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _added_bytes(name: str, side: int) -> int:
    pipeline, inputs = graphvision.load(name), scene_inputs(SCENE_OF[name], side)
    pipeline.run(**scene_inputs(SCENE_OF[name], WARM_UP_SIDE))
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = peak_bytes()
    pipeline.run(**inputs)
    return peak_bytes() - before


def added(settings: Settings) -> Iterator[Row]:
    names = [name for race in (EDGES, *TASKS) for name in race.pipelines]
    for name in settings.pick(names, names[:1]):
        size = in_child(_added_bytes, name, settings.pick(2048, 256), seconds=300)
        yield {"Pipeline": f"`{name}`", "Added, MB": figure(size / 1e6)}
