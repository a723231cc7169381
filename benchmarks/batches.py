"""A folder of small images from the command line, against a plain loop over them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import graphvision
from benchmarks.child import time_command
from benchmarks.page import Row, figure, times
from benchmarks.scenes import noisy_discs
from benchmarks.settings import Settings
from benchmarks.timing import seconds_of


def _plain_loop(pipeline: graphvision.Pipeline, files: list[Path], out: Path) -> None:
    out.mkdir()
    for file in files:
        for name, value in pipeline.run(image=np.asarray(Image.open(file))).items():
            if (array := np.asarray(value)).dtype.kind == "b":
                Image.fromarray(array).save(out / f"{file.stem}-{name}.png")
            else:
                tifffile.imwrite(out / f"{file.stem}-{name}.tif", array)


def folder(settings: Settings) -> Iterator[Row]:
    count, pipeline = settings.pick(500, 4), graphvision.load("edges")
    scenes = [noisy_discs(256, seed=seed) for seed in range(20)]
    with tempfile.TemporaryDirectory() as name:
        (plate := Path(name, "plate")).mkdir()
        files = [plate / f"{number}.png" for number in range(count)]
        for number, file in enumerate(files):
            Image.fromarray(np.roll(scenes[number % 20], number, 0)).save(file, compress_level=1)
        _plain_loop(pipeline, files[:2], Path(name, "warm"))
        loop = seconds_of(lambda: _plain_loop(pipeline, files, Path(name, "loop")))
        seconds = {"A plain loop": loop}
        for title in "`graphvision run`", "The same again, with all results current":
            seconds[title] = time_command("run", "edges", plate, "-o", Path(name, "out"))
    for title, taken in seconds.items():
        yield {
            f"{count} images": title,
            "Seconds": figure(taken),
            "Speed against the loop": times(loop / taken),
        }
