"""Time and peak memory of a run from a tiled TIFF to files, by size."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import graphvision
from benchmarks.child import in_child
from benchmarks.memory import peak_bytes
from benchmarks.page import Row, figure
from benchmarks.races import SCENE_OF
from benchmarks.scenes import scene_inputs, write_inputs
from benchmarks.settings import Settings

SIDES = {"edges": (4096, 8192, 16384), "regions": (4096, 8192), "edges-3d": (4096, 8192)}


def _streamed(name: str, small: str, large: str) -> tuple[float, int]:
    """The small file loads the kernels, which would otherwise flatter the larger images."""
    pipeline = graphvision.load(name)
    for file in small, large:
        out = Path(file).with_name("out")
        summary = graphvision.run_files(pipeline, file, out, format="tiff", overlays=False)
        if summary.failures:
            raise RuntimeError(summary.failures)
    return summary.seconds, peak_bytes()


def slides_and_stacks(settings: Settings) -> Iterator[Row]:
    for name, sides in SIDES.items():
        for side in settings.pick(sides, [256]):
            with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
                inputs = scene_inputs(SCENE_OF[name], side)
                [small] = write_inputs(Path(first), scene_inputs(SCENE_OF[name], 256), tiled=True)
                [large] = write_inputs(Path(second), inputs, tiled=True)
                seconds, peak = in_child(_streamed, name, small, large, seconds=600)
            yield {
                "Pipeline": f"`{name}`",
                "Shape": " × ".join(map(str, inputs["image"].shape)),
                "Seconds": figure(seconds),
                "ns a pixel": figure(seconds / side**2 * 1e9),
                "Peak of the process, MB": figure(peak / 1e6),
            }
