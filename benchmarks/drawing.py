"""Seconds for `graphvision draw` on graphs of 500 instances, start-up included."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import median_seconds

import graphvision


def sweep() -> graphvision.Pipeline:
    graph = graphvision.Builder()
    prior = graph.add("prior", "boundary_prior")
    axes = {"sigma": list(range(1, 51)), "window": list(range(3, 23, 2))}
    step = graph.add("step", "step_edge", sweep=axes, image=graph.input(), prior=prior)
    by_size = graph.add("by_size", "combine", models=step, over="sigma")
    return graph.build(all=graph.add("all", "combine", models=by_size))


def written_out() -> graphvision.Pipeline:
    """No sweep to fold: every instance has its own line and its own box."""
    graph = graphvision.Builder()
    image, prior = graph.input(), graph.add("prior", "boundary_prior")
    steps = [
        graph.add(f"s{n}", "step_edge", image=image, prior=prior, sigma=n + 1) for n in range(250)
    ]
    safe = [graph.add(f"safe_{step}", "max_entropy", model=step) for step in steps]
    return graph.build(all=graph.add("all", "combine", models=safe))


def main() -> None:
    cases = {
        "a sweep": (sweep(), []),
        "a sweep, expanded": (sweep(), ["--expand"]),
        "500 nodes written out": (written_out(), []),
    }
    with tempfile.TemporaryDirectory() as folder:
        source, out = Path(folder, "graph.yaml"), Path(folder, "graph.svg")
        draw = [sys.executable, "-m", "graphvision", "draw", source, "-o", out, "--overwrite"]
        for name, (pipeline, options) in cases.items():
            source.write_text(pipeline.to_yaml())
            [seconds] = median_seconds([partial(subprocess.run, draw + options, check=True)], 3)
            print(f"{name:24}{seconds:6.2f} s")


if __name__ == "__main__":
    main()
