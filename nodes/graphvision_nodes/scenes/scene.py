"""The artificial images of §3.5.1, with exact truth."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Image, LabelMap, Mask, PositiveFloat, node
from graphvision_nodes.scenes.cameras import CameraName, named_camera, record
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.faults import gaussian_blur
from graphvision_nodes.scenes.shapes import Circle, Rectangle, Shape
from graphvision_nodes.scenes.varied import tinted, varied_canvas

SceneKind: TypeAlias = Literal["two-circles", "circles", "rectangles", "mixture", "varied"]

CLUTTERED_SCENES: tuple[SceneKind, ...] = ("circles", "rectangles", "mixture")
SMALLEST_SCENE, LARGEST_SCENE = 16, 8192
LARGEST_BLUR = 64
LARGEST_SPREAD = 255  # of noise and shading
_BRIGHTEST = 254

_Spread = Annotated[float, Field(ge=0, le=LARGEST_SPREAD)]


class Scene(NamedTuple):
    image: Image
    clean: Image
    boundary: Mask
    regions: LabelMap


def _two_circles(size: int) -> Iterator[tuple[Shape, float]]:
    """Two circles that give two curvatures, and a strong, a medium and a faint contrast."""
    yield Circle(0.41 * size, 0.43 * size, 0.31 * size), 200
    yield Circle(0.69 * size, 0.67 * size, 0.17 * size), 100


def _scattered(
    kind: SceneKind, size: int, radius: float, density: float, rng: np.random.Generator
) -> Iterator[tuple[Shape, float]]:
    for _ in range(math.ceil(density * size**2 / (math.pi * radius**2))):
        x, y = rng.uniform(0, size, 2).tolist()
        first, second = np.maximum(rng.normal(radius, radius / 3, 2), radius / 5).tolist()
        angle, grey, coin = rng.uniform(0, (math.pi, _BRIGHTEST, 1))
        is_circle = kind == "circles" or (kind == "mixture" and coin < 0.5)
        yield Circle(x, y, first) if is_circle else Rectangle(x, y, first, second, angle), grey


@node
def scene(
    *,
    kind: SceneKind = "mixture",
    size: Annotated[int, Field(ge=SMALLEST_SCENE, le=LARGEST_SCENE)] = 256,
    noise: _Spread = 12.0,
    blur: Annotated[float, Field(ge=0, le=LARGEST_BLUR)] = 0.0,
    slope: _Spread = 0.0,
    radius: Annotated[float, Field(ge=4, le=LARGEST_SCENE)] = 25.0,
    density: Annotated[PositiveFloat, Field(le=10)] = 0.8,
    seed: Annotated[int, Field(ge=0)] = 0,
    camera: CameraName = "white",
    colour: bool = False,
) -> Scene:
    """Draws overlapping shapes with grey levels from 0 to 254, and gives their exact boundaries.

    `image` is 8-bit and `clean` is the same before the camera. `boundary` marks every pixel that
    takes at least 1% of its light from a second object, before blur. `regions` numbers the object
    that gives each pixel the most, with 0 for the background.

    Args:
        kind: The kind of scene. The first four are Figs. 17 to 20: circles lie on black, and the
            others on grey. `varied` draws the scenes that networks are trained on, which choose
            their own slope, radius and density.
        size: The side of the square image, in pixels.
        noise: The standard deviation of the sensor's noise at mid grey, in grey levels.
        blur: The standard deviation of the lens's Gaussian blur, in pixels.
        slope: The standard deviation of each object's shading, in grey levels per pixel.
        radius: The mean of the circles' radii and of the rectangles' half sides, in pixels.
        density: How many circles of that radius would lie over a pixel, on average.
        seed: The random seed. One seed gives the same shapes at any noise, blur, slope and camera.
        camera: The faults that follow the blur. `white` only adds white Gaussian noise, and
            `random` is a chain of faults that depends on the seed.
        colour: Gives each object a random hue, with its grey level as the luminance.
    """
    layout, shading, grain, hues = np.random.default_rng([seed, *kind.encode()]).spawn(4)
    if kind == "varied":
        canvas = varied_canvas(layout, size, colour)
    else:
        ground = {"two-circles": 64, "circles": 0}.get(kind, _BRIGHTEST / 2)
        canvas = Canvas((size, size), tinted(hues, ground) if colour else ground)
        objects = (
            _two_circles(size)
            if kind == "two-circles"
            else _scattered(kind, size, radius, density, layout)
        )
        for shape, grey in objects:
            canvas.paint(shape, tinted(hues, grey) if colour else grey, shading.normal(0, slope, 2))
    clean = gaussian_blur(canvas.light, grain, blur)
    image = record(clean, named_camera(camera, noise, grain), grain)
    return Scene(Image(image), Image(clean), Mask(canvas.boundary), LabelMap(canvas.regions))
