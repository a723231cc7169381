"""A folder of small images from the command line, against a plain loop over them.

Usage: python benchmarks/batch.py [--count 1000] [--pipeline edges]

The loop decodes, computes and encodes, and nothing else: no overlay, hash or run.json. It is timed
warm, inside this process; the command is timed from outside, with its start.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from timing import noisy_discs

import graphvision


def plain_loop(pipeline: graphvision.Pipeline, files: list[Path], out: Path) -> float:
    out.mkdir()
    start = time.perf_counter()
    for file in files:
        for name, value in pipeline.run(image=np.asarray(Image.open(file))).items():
            if (array := np.asarray(value)).dtype.kind == "b":
                Image.fromarray(array).save(out / f"{file.stem}-{name}.png")
            else:
                tifffile.imwrite(out / f"{file.stem}-{name}.tif", array)
    return time.perf_counter() - start


def command(*arguments: object) -> float:
    start = time.perf_counter()
    words = [sys.executable, "-m", "graphvision", "run", *map(str, arguments)]
    subprocess.run(words, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--pipeline", default="edges")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        (plate := Path(name, "plate")).mkdir()
        scenes = [noisy_discs(256, seed=seed) for seed in range(20)]
        files = [plate / f"{number}.png" for number in range(asked.count)]
        for number, file in enumerate(files):
            Image.fromarray(np.roll(scenes[number % 20], number, 0)).save(file, compress_level=1)
        pipeline = graphvision.load(asked.pipeline)
        plain_loop(pipeline, files[:2], Path(name, "warm"))
        loop = plain_loop(pipeline, files, Path(name, "loop"))
        print(f"{'plain loop':24}{loop:7.2f} s", flush=True)
        for title in ("graphvision run", "again, with all done"):
            seconds = command(asked.pipeline, plate, "-o", Path(name, "out"))
            print(f"{title:24}{seconds:7.2f} s {seconds / loop:6.2f}×", flush=True)


if __name__ == "__main__":
    main()
