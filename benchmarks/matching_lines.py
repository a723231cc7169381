"""The experiment of §4.7: measure the detector's error rates, then score `vertical-lines`.

Each scene has upright bars, whose sides are the lines, among turned polygons.
"""

import numpy as np
from scipy import ndimage

import graphvision
from graphvision import Array, Mask
from graphvision_nodes.matching.errors import detector_rates
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.parts import random_part
from graphvision_nodes.scenes.shapes import Polygon
from matching import f_measure

LENGTH, CELL, NOISE = 16, 32, 8
LINES = graphvision.load("vertical-lines", length=LENGTH)


def scene(seed: int) -> tuple[Array, Array]:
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
    return np.rint(rng.normal(canvas.light[0], NOISE)).clip(0, 255).astype(np.uint8), np.array(
        lines
    )


def measured_rates(seeds: range) -> tuple[float, float]:
    detected, truth = [], []
    for image, lines in map(scene, seeds):
        detected.append(np.asarray(LINES.select("edges").run(image=image)["edges"]))
        centres = np.zeros(image.shape, bool)
        centres[np.ceil(lines.imag).astype(int), np.rint(lines.real).astype(int)] = True
        truth.append(ndimage.binary_dilation(centres, np.ones((LENGTH, 1))))
    return detector_rates(Mask(np.vstack(detected)), Mask(np.vstack(truth)))


def tally(found: Array, lines: Array) -> Array:
    """Hits, false rows and misses. A hit is within one column and two rows."""
    offset = found[:, None] - lines
    hits = ((abs(offset.real) <= 1) & (abs(offset.imag) <= 2)).any(0).sum()
    return np.array([hits, len(found) - hits, len(lines) - hits])


def score(pipeline: graphvision.Pipeline, seeds: range) -> Array:
    """The tallies of the windows taken alone, and of the field."""
    counts = np.zeros((2, 3), int)
    for image, lines in map(scene, seeds):
        result = pipeline.run(image=image)
        rows, columns = np.nonzero(np.asarray(result["alone"]) > 0.5)
        field = result["lines"]["x"] + 1j * result["lines"]["y"]
        counts += tally(columns + 1j * (rows - 0.5), lines), tally(field, lines)
    return counts


def main() -> None:
    training = range(100, 105)
    miss, stray = measured_rates(training)

    def training_score(correlation: float) -> float:
        rates = {"false_negative": miss, "extraneous": stray, "correlation": correlation}
        pipeline = LINES.set(**{f"rates.{name}": value for name, value in rates.items()})
        return f_measure(score(pipeline, training)[1])

    correlation = max([1, 1.5, 2, 2.5, 3], key=training_score)
    print(f"false_negative: {miss:.2f}, extraneous: {stray:.3f}, correlation: {correlation}")
    for name, counts in zip(("alone", "field"), score(LINES, range(20)), strict=True):
        print(f"{name}: F {f_measure(counts):.3f} (hits, false, missed {counts})")


if __name__ == "__main__":
    main()
