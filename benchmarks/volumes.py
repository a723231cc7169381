"""`edges-3d` against ITK's Canny, and its memory as it streams a stack from disk to disk.

Usage: python benchmarks/volumes.py [--shape 512 1024 1024] [--threads N] [--skip-peer]

The streamed run is `graphvision run` in a process of its own, on Linux, and its memory is that
process's peak resident size. The default shape needs 5.4 GB of disk while it runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

import graphvision
from graphvision_nodes.evaluation.scores import Truth
from graphvision_nodes.scenes.solids import solids

STREAM = """
import re, sys, time, graphvision
pipeline, options = graphvision.load("edges-3d"), graphvision.RunOptions(int(sys.argv[1]))
summary = graphvision.run_files(pipeline, "stack.tif", "out", options)
assert summary.done, summary.failures
peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{summary.seconds:.0f} s, {time.process_time():.0f} s of CPU, peak {peak / 1e6:.0f} MB")
"""


def against_canny(threads: int) -> None:
    """Canny gets the best of twelve settings for each scene, by the truth."""
    import SimpleITK

    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    pipeline, options = (
        graphvision.load("edges-3d").select("edges"),
        graphvision.RunOptions(threads),
    )
    for seed, (z_step, noise) in enumerate([(1, 10), (1, 40), (3, 20)], 10**9):
        scene = solids(seed, 96, z_step, noise)
        truth = Truth(scene.surfaces[None])
        volume = SimpleITK.GetImageFromArray(np.asarray(scene.image, np.float32))
        settings = [(blur, high) for blur in (1, 1.5, 2.2) for high in (2, 3.5, 5.5, 9)]
        start = time.perf_counter()
        found = [
            SimpleITK.CannyEdgeDetection(volume, high / 2, high, [b**2, b**2, (b / z_step) ** 2])
            for b, high in settings
        ]
        theirs = (time.perf_counter() - start) / len(settings)
        best = max(truth.matches(SimpleITK.GetArrayFromImage(each)).f_measure for each in found)
        edges, start = pipeline.run(options, image=scene.image)["edges"], time.perf_counter()
        for _ in range(5):
            pipeline.run(options, image=scene.image)
        ours = (time.perf_counter() - start) / 5
        print(
            f"z step {z_step}, noise {noise}: F {truth.matches(edges).f_measure:.3f},"
            f" Canny {best:.3f}; {ours * 1e3:.0f} ms, {theirs / ours:.1f} times its speed"
        )


def streamed(shape: tuple[int, ...], threads: int) -> None:
    cube = (np.asarray(solids(10**9, 128, 1, 15).image) // 2).astype(np.uint8)
    repeats = [-(-side // 128) for side in shape[1:]]
    planes = (np.tile(cube[z % 128], repeats)[: shape[1], : shape[2]] for z in range(shape[0]))
    with tempfile.TemporaryDirectory() as folder:
        about = {"shape": shape, "dtype": np.uint8, "metadata": {"axes": "ZYX"}}
        tifffile.imwrite(Path(folder, "stack.tif"), planes, **about)
        print("×".join(map(str, shape)), "from disk to disk:", end=" ", flush=True)
        subprocess.run([sys.executable, "-c", STREAM, str(threads)], cwd=folder, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=[512, 1024, 1024])
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--skip-peer", action="store_true")
    arguments = parser.parse_args()
    if not arguments.skip_peer:
        against_canny(arguments.threads)
    streamed(tuple(arguments.shape), arguments.threads)
