"""What the engine costs: a user's own sweep, memory, start-up, and compiling."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import median_seconds, noisy_discs

import graphvision

MEMORY = """
import resource, sys, numpy, graphvision
image, pipeline = numpy.load(sys.argv[2]), graphvision.load(sys.argv[1])
pipeline.run(image=image[:64, :64])
before = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize() // 1024
pipeline.run(image=image)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print((int(peak.split()[1]) - before) // 1024)
"""


def command(*words: object, **environment: str) -> str:
    call = [sys.executable, *map(str, words)]
    done = subprocess.run(
        call, capture_output=True, text=True, check=True, env=os.environ | environment
    )
    return done.stdout + done.stderr


def sweeps(image: np.ndarray) -> None:
    own = {"sigmas": [3, 6, 9, 13, 18, 25], "windows": [3, 5, 7, 9, 11]}
    pipelines = graphvision.load("sher1987"), graphvision.load("sher1987", **own)
    seconds = median_seconds([partial(pipeline.run, image=image) for pipeline in pipelines])
    for name, count, taken in zip(("shipped", "own"), (12, 30), seconds, strict=True):
        each = taken / count / image.size * 1e9
        print(f"{name} sweep of {count}: {each:.2f} ns a pixel and detector")


def first_runs(name: str, file: Path, folder: Path) -> None:
    for turn in ("first", "second"):
        start = time.perf_counter()
        words = "-m", "graphvision", "run", name, file, "-o", folder / name / turn
        said = command(*words, NUMBA_CACHE_DIR=str(folder / name / "kernels"))
        verb = "compiles" if "Compiling" in said else "compiles nothing"
        print(f"{name}, {turn} run: {time.perf_counter() - start:.1f} s, {verb}")


def main() -> None:
    image = noisy_discs(2048)
    sweeps(image)
    for words in (["--help"], ["check", "sher1987"]):
        [seconds] = median_seconds([partial(command, "-m", "graphvision", *words)])
        print(f"graphvision {' '.join(words)}: {seconds:.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "large.npy", image)
        np.save(folder / "small.npy", image[:256, :256])
        for name in ("sher1987", "edges"):
            added = command("-c", MEMORY, name, folder / "large.npy").strip()
            print(f"{name} at 2048² adds {added} MB")
        for name in ("sher1987", "edges", "edges-fast", "regions", "contours", "photo"):
            first_runs(name, folder / "small.npy", folder)


if __name__ == "__main__":
    main()
