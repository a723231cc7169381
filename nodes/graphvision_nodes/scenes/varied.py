"""Random scenes of many kinds, for training."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import shapes
from graphvision_nodes.scenes.cameras import choose, log_uniform, random_camera, record
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.faults import WHITE, gaussian_blur, smooth_field
from graphvision_nodes.scenes.shapes import Shape

LUMINANCE = np.array([0.299, 0.587, 0.114])
FAMILIES = ("circle", "ellipse", "rectangle", "polygon", "blob", "bar")
_MOST_OBJECTS = 120


class TrainingScene(NamedTuple):
    """A varied scene as a random camera records it.

    Attributes:
        image: (1 or 3, H, W) in 8 bits.
        canvas: Its light before the camera, and the truth.
    """

    image: Array
    canvas: Canvas


def training_scene(seed: int, size: int = 128, colour: bool | None = None) -> TrainingScene:
    """`varied_canvas` through `random_camera`. Unless stated, a third of them are in colour."""
    layout, grain = np.random.default_rng(seed).spawn(2)
    canvas = varied_canvas(layout, size, grain.random() < 1 / 3 if colour is None else colour)
    return TrainingScene(record(canvas.light, random_camera(grain), grain), canvas)


def tinted(rng: Generator, grey: float, saturation: float = 1.0) -> Array:
    """A random colour with this luminance, within black and white."""
    chroma = rng.uniform(0, WHITE, 3)
    chroma = saturation * (chroma - chroma @ LUMINANCE)
    room = np.where(chroma > 0, WHITE - grey, grey).clip(0) / (abs(chroma) + 1e-9)
    return np.asarray(grey + chroma * min(room.min(), 1))


def random_shape(rng: Generator, family: str, x: float, y: float, radius: float) -> Shape:
    """A shape of one of the `FAMILIES`, turned at random. One in five is square to the frame."""
    angle = rng.uniform(0, math.pi) if rng.random() < 0.8 else int(rng.integers(2)) * math.pi / 2
    width = max(radius * rng.uniform(0.35, 1), min(radius, 1.5))
    match family:
        case "circle":
            return shapes.Circle(x, y, radius)
        case "ellipse":
            return shapes.Ellipse(x, y, radius, width, angle)
        case "rectangle":
            return shapes.Rectangle(x, y, radius, width, angle)
        case "bar":
            return shapes.Rectangle(x, y, 2 * radius + 4, rng.uniform(0.75, 3), angle)
        case "polygon":
            gaps = rng.uniform(1, 2, rng.integers(3, 9))
            turns = np.exp(1j * (angle + 2 * math.pi * gaps.cumsum() / gaps.sum()))
            return shapes.Polygon(x, y, radius * rng.uniform(0.6, 1.3, len(gaps)) * turns)
        case "blob":
            waves = rng.normal(0, rng.uniform(0.08, 0.25), (4, 2)) @ [1, 1j] / np.arange(2, 6)
            return shapes.Blob(x, y, radius, waves)
    raise ValueError(f"unknown family of shapes {family!r}; choose from {', '.join(FAMILIES)}")


def _scattered(rng: Generator, size: int) -> Iterator[Shape]:
    """Scattered objects 4 to 100 pixels across, from a few to a heap."""
    families = rng.choice(FAMILIES, choose(rng, (1, 1), (1, 2), (2, 8)))
    typical, spread = choose(rng, (1, log_uniform(rng, 2.5, 12)), (3, rng.uniform(10, 40))), 0.5
    density = choose(rng, (1, log_uniform(rng, 0.03, 0.4)), (2, rng.uniform(0.4, 1.6)))
    for _ in range(min(math.ceil(density * size**2 / (math.pi * typical**2)), _MOST_OBJECTS)):
        radius = min(max(typical * rng.lognormal(0, spread), 2), 50)
        x, y = rng.uniform(0, size, 2).tolist()
        yield random_shape(rng, rng.choice(families), x, y, radius)


def _pattern(rng: Generator, size: int) -> Shape:
    """Stripes, a checkerboard or a regular array, over the whole frame or a part of it."""
    x, y = rng.uniform(0, size, 2).tolist()
    angle = rng.uniform(0, math.pi)
    if rng.random() < 0.5:
        angle = int(rng.integers(2)) * math.pi / 2
    period = log_uniform(rng, 7, 40)
    if rng.random() < 0.4:
        # On the pixel grid, but just off it: an edge between two pixels is a boundary of neither.
        dx, dy = (0.5 + rng.choice([-0.02, 0.02], 2)).tolist()
        x, y, period = round(x) + dx, round(y) + dy, 2 * round(period / 2)
    family = choose(rng, (2, "circle"), (1, "rectangle"), (1, "ellipse"))
    motif = random_shape(rng, family, 0, 0, period * rng.uniform(0.2, 0.35))
    patterns: list[tuple[float, Shape]] = [
        (1, shapes.Stripes(x, y, period, period * rng.uniform(0.3, 0.7), angle)),
        (1, shapes.Checkerboard(x, y, max(period / 2, 4), angle)),
        (1.5, shapes.Grid(x, y, motif, period, angle)),
    ]
    pattern = choose(rng, *patterns)
    window = random_shape(rng, "rectangle", size / 2, size / 2, size * rng.uniform(0.25, 0.5))
    return choose(rng, (2, pattern), (1, shapes.Intersection(window, pattern)))


def _layout(rng: Generator, size: int) -> Iterator[Shape]:
    kind = choose(rng, (78, "scattered"), (10, "pattern"), (4, "both"), (3, "planes"), (5, "empty"))
    if kind in ("pattern", "both"):
        yield _pattern(rng, size)
    if kind == "planes" or (kind == "scattered" and rng.random() < 0.1):
        for x, y, angle in rng.uniform(0, (size, size, 2 * math.pi), (rng.integers(1, 4), 3)):
            yield shapes.HalfPlane(x, y, angle)
    if kind in ("scattered", "both"):
        yield from _scattered(rng, size)


def _greys(rng: Generator, colour: bool) -> Iterator[float]:
    """The background's grey level, and then each object's."""
    kind = choose(rng, (60, "any"), (15, "narrow"), (20, "one sign"), (20 * colour, "equal"))
    ground = rng.uniform(0, WHITE) if kind in ("any", "one sign") else rng.uniform(50, 205)
    span = {"narrow": log_uniform(rng, 15, 50), "equal": 0}.get(kind)
    low, high = (0, WHITE) if span is None else (ground - span, ground + span)
    if kind == "one sign":
        far = 0 if ground > WHITE / 2 else WHITE
        low, high = sorted(ground + (far - ground) * rng.uniform(0.15, 1, 2))
    yield ground
    while True:
        yield rng.uniform(low, high)


def varied_canvas(rng: Generator, size: int = 128, colour: bool = False) -> Canvas:
    """A random scene: scattered shapes, a regular pattern, both or neither.

    Objects may be shaded and may glow, and the light may be uneven. In colour, one scene in six
    has the same luminance everywhere before shading.
    """
    greys, saturation = _greys(rng, colour), choose(rng, (2, 1.0), (1, rng.uniform(0.2, 1)))

    def paint() -> Array | float:
        return tinted(rng, next(greys), saturation) if colour else next(greys)

    canvas = Canvas((size, size), paint(), quick=True)
    shading = choose(rng, (2, 0.0), (3, rng.uniform(0, 0.8)))
    for shape in _layout(rng, size):
        slope = shading * (0.2 if shape.reach > size else 1)
        canvas.paint(shape, paint(), rng.normal(0, slope, 2))
    if rng.random() < 0.12:
        glow = gaussian_blur(canvas.light, rng, rng.uniform(3, 8))
        canvas.light += rng.uniform(0.15, 0.5) * (glow - canvas.light)
    if rng.random() < (0.4 if canvas.count else 0.7):
        wavelength = log_uniform(rng, 50, 400)
        field = smooth_field(rng, canvas.extent, wavelength) * min(wavelength / 200, 1)
        gain, offset = choose(rng, (1, (rng.uniform(0, 0.5), 0)), (1, (0, rng.uniform(0, 60))))
        canvas.light += field * (gain * canvas.light + offset)
    return canvas
