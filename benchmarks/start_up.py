"""What the command line costs before it computes: compiling, starting, checking and drawing."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import graphvision
from benchmarks.child import time_command
from benchmarks.page import Row, figure
from benchmarks.races import SCENE_OF
from benchmarks.scenes import scene_inputs, write_inputs
from benchmarks.settings import Settings
from benchmarks.timing import median_seconds

PIPELINES = "edges-fast", "edges", "sher1987", "regions", "contours", "photo"


def runs(settings: Settings) -> Iterator[Row]:
    for name in settings.pick(PIPELINES, PIPELINES[:1]):
        with tempfile.TemporaryDirectory() as folder:
            words = write_inputs(Path(folder), scene_inputs(SCENE_OF[name], 256))
            run = partial(time_command, "run", name, *words, NUMBA_CACHE_DIR=f"{folder}/kernels")
            first, *later = (run("-o", f"{folder}/{turn}") for turn in range(4))
        yield {
            "Pipeline": f"`{name}`",
            "First run, s": figure(first),
            "Later runs, s": figure(sorted(later)[1]),
        }


def _sweep(count: int) -> graphvision.Pipeline:
    graph = graphvision.Builder()
    prior = graph.add("prior", "boundary_prior")
    axes = {"sigma": list(range(1, count // 10 + 1)), "window": list(range(3, 23, 2))}
    step = graph.add("step", "step_edge", sweep=axes, image=graph.input(), prior=prior)
    by_size = graph.add("by_size", "combine", models=step, over="sigma")
    return graph.build(all=graph.add("all", "combine", models=by_size))


def _written_out(count: int) -> graphvision.Pipeline:
    """No sweep to fold: every instance has its own line and its own box."""
    graph = graphvision.Builder()
    image, prior = graph.input(), graph.add("prior", "boundary_prior")
    steps = [
        graph.add(f"s{n}", "step_edge", image=image, prior=prior, sigma=n + 1)
        for n in range(count // 2)
    ]
    safe = [graph.add(f"safe_{step}", "max_entropy", model=step) for step in steps]
    return graph.build(all=graph.add("all", "combine", models=safe))


def other_commands(settings: Settings) -> Iterator[Row]:
    count = settings.pick(500, 20)
    commands = {"`graphvision --help`": ["--help"], "`graphvision check edges`": ["check", "edges"]}
    with tempfile.TemporaryDirectory() as folder:
        for title, build in {"in a sweep": _sweep, "written out": _written_out}.items():
            source = Path(folder, f"{build.__name__}.yaml")
            source.write_text(build(count).to_yaml(), "utf-8")
            words = ["draw", source, "-o", source.with_suffix(".svg"), "--overwrite"]
            commands[f"`graphvision draw` to SVG, {count} instances {title}"] = words
        seconds = median_seconds([partial(time_command, *words) for words in commands.values()])
    for title, taken in zip(commands, seconds, strict=True):
        yield {"Command": title, "Seconds": figure(taken)}
