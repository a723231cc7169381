"""Peak memory and time per pixel of `graphvision run`, from a tiled TIFF to files, by size.

Usage: python benchmarks/scale.py [--sides 2048 16384] [--pipeline edges] [--threads N]
       python benchmarks/scale.py --pipeline regions --compare 3072

Each size runs in a process of its own, on Linux. Memory is that process's peak resident size. Time
leaves out starting Python and loading the kernels, which would flatter the large image. `--compare`
also matches the objects of a streamed run with those of a run that holds that size whole.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from timing import noisy_discs

TILE = 256
PEAK = """
import re, sys
def peak_bytes():  # getrusage would count the parent's peak too
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
MEASURE = """
import json, shutil, time, graphvision, numpy
name, threads, rounds = sys.argv[1:]
def seconds(file):
    start = time.process_time()
    summary = graphvision.run_files(pipeline, file, "out", options, format="tiff", overlays=False)
    assert summary.done, summary.failures
    spent = summary.seconds, time.process_time() - start
    shutil.rmtree("out")
    return spent
pipeline, options = graphvision.load(name), graphvision.RunOptions(int(threads))
seconds("warm.tif")
wall, cpu = numpy.median([seconds("image.tif") for _ in range(int(rounds))], axis=0)
print(json.dumps([wall, cpu, peak_bytes()]))
"""
COMPARE = """
import json, graphvision, numpy
from graphvision.runtime import blocks
pipeline = graphvision.load(sys.argv[1]).select("regions")
assert graphvision.run_files(pipeline, "image.tif", "compared", overlays=False).done
streamed = numpy.asarray(graphvision.read_image("compared/image/regions.tif")).ravel().astype(int)
blocks.BLOCK_PIXELS = streamed.size
whole = numpy.asarray(pipeline.run(image=graphvision.read_image("image.tif"))["regions"]).ravel()
both, base = (streamed > 0) & (whole > 0), int(whole.max()) + 1
pairs, shared = numpy.unique(streamed[both] * base + whole[both], return_counts=True)
areas = numpy.bincount(streamed), numpy.bincount(whole)
overlap = shared / (areas[0][pairs // base] + areas[1][pairs % base] - shared)
counts = [(area[1:] > 0).sum() for area in areas] + [(overlap == 1).sum(), (overlap > 0.9).sum()]
print(json.dumps(list(map(int, counts))))
"""
CANNY = """
import skimage.feature, tifffile
skimage.feature.canny(tifffile.imread("warm.tif"), 2)
image, before = tifffile.imread("image.tif"), peak_bytes()
skimage.feature.canny(image, 2)
print(peak_bytes() - before)
"""


def write_slide(path: Path, side: int) -> None:
    """12-bit samples in tiles, repeating every 2048 pixels."""
    scene = noisy_discs(min(side, 2048)).astype(np.uint16) * 16
    corners = range(0, side, TILE)
    tiles = (
        scene[top % 2048 :, left % 2048 :][:TILE, :TILE] for top in corners for left in corners
    )
    tifffile.imwrite(path, tiles, shape=(side, side), dtype=np.uint16, tile=(TILE, TILE))


def measured(folder: str, code: str, *arguments: object) -> object:
    command = [sys.executable, "-c", PEAK + code, *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[2048, 4096, 8192, 16384])
    parser.add_argument("--pipeline", default="edges")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--compare", type=int, metavar="SIDE")
    asked = parser.parse_args()
    print(f"{'side':>6} {'seconds':>8} {'ns/pixel':>9} {'of CPU':>8} {'peak MB':>8}")
    with tempfile.TemporaryDirectory() as folder:
        write_slide(Path(folder, "warm.tif"), 512)
        if asked.compare:
            write_slide(Path(folder, "image.tif"), asked.compare)
            counts = measured(folder, COMPARE, asked.pipeline)
            print("objects: {} streamed, {} whole, {} identical, {} of IoU > 0.9".format(*counts))
        for side in asked.sides:
            write_slide(Path(folder, "image.tif"), side)
            rounds = 5 if side <= 2048 else 1
            seconds, cpu, peak = measured(folder, MEASURE, asked.pipeline, asked.threads, rounds)
            each = f"{seconds / side**2 * 1e9:9.1f} {cpu / side**2 * 1e9:8.1f}"
            print(f"{side:6} {seconds:8.2f} {each} {peak / 1e6:8.0f}", flush=True)
            if side == 4096:
                print(f"       scikit-image's Canny adds {measured(folder, CANNY) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
