"""The artificial images of §3.5.1, with exact truth."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Image, LabelMap, Mask, NonNegativeFloat, PositiveFloat, node
from graphvision_nodes.evaluation.shapes import Circle, Rectangle, Shape

SceneKind: TypeAlias = Literal["two-circles", "circles", "rectangles", "mixture"]

LARGEST_SCENE = 8192
LARGEST_BLUR = 64
_BRIGHTEST = 254
_SUBPIXELS = (np.arange(16) + 0.5) / 16 - 0.5


class Scene(NamedTuple):
    image: Image
    clean: Image
    boundary: Mask
    regions: LabelMap


def _two_circles(size: int) -> Iterator[tuple[Shape, float]]:
    """Two curvatures, and a strong, a middling and a faint contrast."""
    yield Circle(0.41 * size, 0.43 * size, 0.31 * size), 200
    yield Circle(0.69 * size, 0.67 * size, 0.17 * size), 100


def _scattered(
    kind: SceneKind, size: int, radius: float, density: float, rng: np.random.Generator
) -> Iterator[tuple[Shape, float]]:
    for _ in range(math.ceil(density * size**2 / (math.pi * radius**2))):
        x, y = rng.uniform(0, size, 2)
        first, second = np.maximum(rng.normal(radius, radius / 3, 2), radius / 5)
        angle, grey, coin = rng.uniform(0, (math.pi, _BRIGHTEST, 1))
        is_circle = kind == "circles" or (kind == "mixture" and coin < 0.5)
        yield Circle(x, y, first) if is_circle else Rectangle(x, y, first, second, angle), grey


def _cover(shape: Shape, size: int) -> tuple[tuple[slice, slice], Array, Array, Array, Array]:
    """The shape's box, the offsets in it, how much of each pixel it covers, and its rim."""
    rows, columns = (
        slice(max(int(centre - shape.reach - 1), 0), min(int(centre + shape.reach + 2), size))
        for centre in (shape.y, shape.x)
    )
    y, x = np.mgrid[rows, columns]
    dx, dy = x - shape.x, y - shape.y
    filled = shape.contains(dx, dy, 0.5)
    rim = shape.touches(dx, dy) & ~filled
    cover = filled.astype(float)
    fine_x, fine_y = dx[rim, None, None] + _SUBPIXELS, dy[rim, None, None] + _SUBPIXELS[:, None]
    cover[rim] = shape.contains(fine_x, fine_y).mean((1, 2))
    return (rows, columns), dx, dy, cover, rim


def record(clean: Array, noise: float, rng: np.random.Generator) -> Array:
    """Add white Gaussian noise, then round and clip to 8 bits."""
    noisy = clean + noise * rng.standard_normal(clean.shape, np.float32)
    samples: Array = np.clip(np.rint(noisy), 0, 255).astype(np.uint8)
    return samples


@node
def scene(
    *,
    kind: SceneKind = "mixture",
    size: Annotated[int, Field(ge=16, le=LARGEST_SCENE)] = 256,
    noise: NonNegativeFloat = 12.0,
    blur: Annotated[float, Field(ge=0, le=LARGEST_BLUR)] = 0.0,
    slope: NonNegativeFloat = 0.0,
    radius: Annotated[float, Field(ge=4)] = 25.0,
    density: Annotated[PositiveFloat, Field(le=10)] = 0.8,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Scene:
    """Overlapping shapes with grey levels uniform from 0 to 254, and their exact boundaries.

    `image` is 8-bit and `clean` is the same before noise. `boundary` marks every pixel that takes
    light from two or more objects, however little, before blur. `regions` numbers the object at
    each pixel, with 0 for the background.

    Args:
        kind: Figs. 17 to 20. Circles lie on black, the others on grey.
        size: The side in pixels.
        noise: The standard deviation of white Gaussian noise, in grey levels.
        blur: The standard deviation of the lens's Gaussian blur, in pixels.
        slope: The standard deviation of each object's shading, in grey levels a pixel.
        radius: The mean of the radii and of the rectangles' half sides.
        density: How many circles of that radius would lie over a pixel, on average.
        seed: The same seed gives the same shapes at any noise, blur and slope.
    """
    from scipy import ndimage

    layout, shading, grain = np.random.default_rng([seed, *kind.encode()]).spawn(3)
    background = {"two-circles": 64, "circles": 0}.get(kind, _BRIGHTEST / 2)
    light = np.full((size, size), background, np.float32)
    boundary, regions = np.zeros(light.shape, bool), np.zeros(light.shape, np.int32)
    objects = (
        _two_circles(size)
        if kind == "two-circles"
        else _scattered(kind, size, radius, density, layout)
    )
    for number, (shape, grey) in enumerate(objects, 1):
        box, dx, dy, cover, rim = _cover(shape, size)
        slope_x, slope_y = shading.normal(0, slope, 2)
        light[box] += cover * (grey + slope_x * dx + slope_y * dy - light[box])
        boundary[box] = rim | (boundary[box] & (cover == 0))
        regions[box][cover >= 0.5] = number
    clean = ndimage.gaussian_filter(light, blur)
    image = Image(record(clean, noise, grain)[None])
    return Scene(image, Image(clean[None]), Mask(boundary), LabelMap(regions))
