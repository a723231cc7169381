"""The experiment of §4.7. Upright bars, whose sides are the lines, lie among turned polygons."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

import graphvision
from benchmarks.find import counted
from benchmarks.page import Row
from benchmarks.settings import Settings
from graphvision import Array, Mask
from graphvision_nodes.matching.errors import detector_rates
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.parts import random_part
from graphvision_nodes.scenes.shapes import Polygon

LENGTH, CELL, NOISE = 16, 32, 8


def _scene(seed: int) -> tuple[Array, Array]:
    """A picture, and the centre of each line as x + iy."""
    rng = np.random.default_rng(seed)
    canvas, lines = Canvas((8 * CELL, 8 * CELL), 128, quick=True), []
    for row, column in np.ndindex(8, 8):
        centre = CELL * complex(column + 0.5, row + 0.5) + rng.uniform(-3, 3) + 0.5j
        half = rng.uniform(4, 9)
        corners = half * np.array([-1, 1, 1, -1]) + LENGTH / 2 * np.array([-1j, -1j, 1j, 1j])
        if rng.random() < 0.5:
            lines += [centre - half, centre + half]
        else:
            corners = random_part(rng, 0, 13)
        canvas.paint(
            Polygon(centre.real, centre.imag, corners),
            128 + rng.choice([-1, 1]) * rng.uniform(15, 90),
        )
    image = np.rint(rng.normal(canvas.light[0], NOISE)).clip(0, 255).astype(np.uint8)
    return image, np.array(lines)


def _tally(found: Array, lines: Array) -> Array:
    """Hits, false rows and misses. A hit is within one column and two rows."""
    offset = found[:, None] - lines
    hits = ((abs(offset.real) <= 1) & (abs(offset.imag) <= 2)).any(0).sum()
    return np.array([hits, len(found) - hits, len(lines) - hits])


def _drawn(lines: Array, shape: tuple[int, ...]) -> Array:
    centres = np.zeros(shape, bool)
    centres[np.ceil(lines.imag).astype(int), np.rint(lines.real).astype(int)] = True
    return ndimage.binary_dilation(centres, np.ones((LENGTH, 1)))


def accuracy(settings: Settings) -> Iterator[Row]:
    pipeline = graphvision.load("vertical-lines", length=LENGTH)
    counts, detected, truth = np.zeros((2, 3), int), [], []
    for image, lines in map(_scene, settings.seeds(20)):
        result = pipeline.run(image=image)
        rows, columns = np.nonzero(np.asarray(result["alone"]) > 0.5)
        field = result["lines"]["x"] + 1j * result["lines"]["y"]
        counts += _tally(columns + 1j * (rows - 0.5), lines), _tally(field, lines)
        detected.append(np.asarray(result["edges"]))
        truth.append(_drawn(lines, image.shape))
    missed, stray = detector_rates(Mask(np.vstack(detected)), Mask(np.vstack(truth)))
    rates = {"Detector's `false_negative`": f"{missed:.2f}", "Its `extraneous`": f"{stray:.3f}"}
    yield {"Method": "Each window alone"} | counted(counts[0]) | rates
    yield {"Method": "With the field"} | counted(counts[1])
