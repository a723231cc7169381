"""The artificial images of §3.5.1, with exact truth."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Image, LabelMap, Mask, PositiveFloat, node

SceneKind: TypeAlias = Literal["two-circles", "circles", "rectangles", "mixture"]

CLUTTERED_SCENES: tuple[SceneKind, ...] = ("circles", "rectangles", "mixture")
SMALLEST_SCENE, LARGEST_SCENE = 16, 8192
LARGEST_BLUR = 64
LARGEST_SPREAD = 255  # of noise and shading
_BRIGHTEST = 254
_LEAST_SHARE = 0.01  # of a pixel's light, from a second object, that makes it a boundary
# A Fibonacci lattice over a pixel. Unlike a grid, it resolves slivers along the axes too.
_FINE_X, _FINE_Y = (((np.arange(377) * [[1], [233]]) % 377 + 0.5) / 377 - 0.5).astype(np.float32)

_Spread = Annotated[float, Field(ge=0, le=LARGEST_SPREAD)]


class Scene(NamedTuple):
    image: Image
    clean: Image
    boundary: Mask
    regions: LabelMap


class _Circle(NamedTuple):
    x: float
    y: float
    reach: float

    def depth(self, dx: Array, dy: Array) -> Array:
        """How far inside each point is, given as an offset from the centre."""
        return np.asarray(self.reach - np.sqrt(dx * dx + dy * dy))


class _Rectangle(NamedTuple):
    x: float
    y: float
    half_length: float
    half_width: float
    radians: float

    @property
    def reach(self) -> float:
        return math.hypot(self.half_length, self.half_width)

    def depth(self, dx: Array, dy: Array) -> Array:
        cos, sin = math.cos(self.radians), math.sin(self.radians)
        along, across = abs(dx * cos + dy * sin), abs(dy * cos - dx * sin)
        return np.asarray(np.minimum(self.half_length - along, self.half_width - across))


_Shape: TypeAlias = _Circle | _Rectangle


def _two_circles(size: int) -> Iterator[tuple[_Shape, float]]:
    """Two curvatures, and a strong, a middling and a faint contrast."""
    yield _Circle(0.41 * size, 0.43 * size, 0.31 * size), 200
    yield _Circle(0.69 * size, 0.67 * size, 0.17 * size), 100


def _scattered(
    kind: SceneKind, size: int, radius: float, density: float, rng: np.random.Generator
) -> Iterator[tuple[_Shape, float]]:
    for _ in range(math.ceil(density * size**2 / (math.pi * radius**2))):
        x, y = rng.uniform(0, size, 2).tolist()
        first, second = np.maximum(rng.normal(radius, radius / 3, 2), radius / 5).tolist()
        angle, grey, coin = rng.uniform(0, (math.pi, _BRIGHTEST, 1))
        is_circle = kind == "circles" or (kind == "mixture" and coin < 0.5)
        yield _Circle(x, y, first) if is_circle else _Rectangle(x, y, first, second, angle), grey


def _cover(shape: _Shape, size: int) -> tuple[tuple[slice, slice], Array, Array, Array]:
    """The shape's box, the pixels' offsets from its centre, and how much of each it covers."""
    rows, columns = (
        slice(max(int(centre - shape.reach - 1), 0), min(int(centre + shape.reach + 2), size))
        for centre in (shape.y, shape.x)
    )
    y, x = np.mgrid[rows, columns].astype(np.float32)
    dx, dy = x - shape.x, y - shape.y
    depth = shape.depth(dx, dy)
    cover, rim = (depth > 0).astype(np.float32), abs(depth) < math.sqrt(0.5)
    cover[rim] = (shape.depth(dx[rim, None] + _FINE_X, dy[rim, None] + _FINE_Y) > 0).mean(1)
    return (rows, columns), dx, dy, cover


def _record(clean: Array, noise: float, rng: np.random.Generator) -> Array:
    """Add white Gaussian noise, then round and clip to 8 bits."""
    noisy = clean + noise * rng.standard_normal(clean.shape, np.float32)
    samples: Array = np.clip(np.rint(noisy), 0, 255).astype(np.uint8)
    return samples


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
) -> Scene:
    """Overlapping shapes with grey levels uniform from 0 to 254, and their exact boundaries.

    `image` is 8-bit and `clean` is the same before noise. `boundary` marks every pixel that takes
    at least 1% of its light from a second object, before blur. `regions` numbers the object that
    gives each pixel the most, with 0 for the background.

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
    largest_share, regions = np.ones_like(light), np.zeros(light.shape, np.int32)
    objects = (
        _two_circles(size)
        if kind == "two-circles"
        else _scattered(kind, size, radius, density, layout)
    )
    for number, (shape, grey) in enumerate(objects, 1):
        box, dx, dy, cover = _cover(shape, size)
        slope_x, slope_y = shading.normal(0, slope, 2)
        light[box] += cover * (grey + slope_x * dx + slope_y * dy - light[box])
        largest_share[box] = np.maximum(largest_share[box] * (1 - cover), cover)
        regions[box][largest_share[box] == cover] = number
    clean = ndimage.gaussian_filter(light, blur)
    image = Image(_record(clean, noise, grain)[None])
    return Scene(
        image, Image(clean[None]), Mask(largest_share <= 1 - _LEAST_SHARE), LabelMap(regions)
    )
