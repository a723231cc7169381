"""The rasteriser: paints shapes with exact antialiasing, and keeps the truth about each pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from graphvision import Array
from graphvision_nodes.scenes.shapes import Shape

_LEAST_SHARE = 0.01  # a pixel is a boundary if this share of its light is from a second object
_RIM = 0.8  # half a pixel's diagonal, and a margin for depths that are approximate
# A Fibonacci lattice over a pixel. Unlike a grid, it resolves slivers along the axes too.
_FINE_X, _FINE_Y = (((np.arange(377) * [[1], [233]]) % 377 + 0.5) / 377 - 0.5).astype(np.float32)
_KNOTS = np.linspace(-0.5, 0.5, 4, dtype=np.float32)
_COARSE_X, _COARSE_Y = np.tile(_KNOTS, 4), np.repeat(_KNOTS, 4)
# Bilinear weights from the coarse grid to the fine lattice.
_INTERPOLATION = (1 - 3 * abs(_COARSE_X[:, None] - _FINE_X)).clip(0) * (
    1 - 3 * abs(_COARSE_Y[:, None] - _FINE_Y)
).clip(0)


class Footprint(NamedTuple):
    """A shape on the pixel grid. All arrays have the shape of `box`.

    Attributes:
        box: The rows and columns that the shape may touch.
        dx: Each pixel's offset from the shape's centre, to the right.
        dy: The same, downwards.
        cover: The share of each pixel that the shape covers.
        direction: The outline's direction in the pixels near it, as in `Canvas.direction`.
    """

    box: tuple[slice, slice]
    dx: Array
    dy: Array
    cover: Array
    direction: Array


def _direction(depths: Array) -> Array:
    """The direction of the level lines of (n, 4, 4) depths, by their structure tensor."""
    right, down = np.diff(depths, axis=2), np.diff(depths, axis=1)
    right, down = right[:, 1:] + right[:, :-1], down[..., 1:] + down[..., :-1]
    sin, cos = 2 * (right * down).sum((1, 2)), (down * down - right * right).sum((1, 2))
    return np.asarray(np.degrees(np.arctan2(sin, cos) / 2) % 180)


def rasterise(shape: Shape, extent: tuple[int, int], quick: bool = False) -> Footprint:
    """Sample each pixel on a shape's outline at 377 points.

    Args:
        shape: What to sample.
        extent: The height and width of the picture.
        quick: Interpolates those samples from 16. That is several times faster, and rounds corners
            by a fraction of a pixel.
    """
    rows, columns = (
        slice(*np.clip([int(centre - shape.reach - 1), int(centre + shape.reach + 2)], 0, size))
        for centre, size in zip((shape.y, shape.x), extent, strict=True)
    )
    y, x = np.mgrid[rows, columns].astype(np.float32)
    dx, dy = x - float(shape.x), y - float(shape.y)
    depth = shape.depth(dx, dy)
    cover, rim = (depth > 0).astype(np.float32), abs(depth) < _RIM
    rim_x, rim_y = dx[rim, None], dy[rim, None]
    coarse = shape.depth(rim_x + _COARSE_X, rim_y + _COARSE_Y).astype(np.float32)
    fine = coarse @ _INTERPOLATION if quick else shape.depth(rim_x + _FINE_X, rim_y + _FINE_Y)
    cover[rim] = (fine > 0).sum(1, np.uint16) / len(_FINE_X)
    direction = np.zeros_like(cover)
    direction[rim] = _direction(coarse.reshape(-1, 4, 4))
    return Footprint((rows, columns), dx, dy, cover, direction)


class Canvas:
    """The light of a scene before any camera, and the truth about it.

    Args:
        extent: The height and width.
        background: A grey level, or one level for each channel.
        quick: As for `rasterise`.

    Attributes:
        light: (channels, H, W) in float32. 0 is black and 255 is white.
        regions: The number of the shape that gives each pixel the most light; 0 for none.
        count: How many shapes have been painted.
    """

    def __init__(
        self, extent: tuple[int, int], background: ArrayLike = 0.0, quick: bool = False
    ) -> None:
        levels = np.asarray(background, np.float32).reshape(-1, 1, 1)
        self.extent, self.quick, self.count = extent, quick, 0
        self.light: Array = levels * np.ones(extent, np.float32)
        self.regions: Array = np.zeros(extent, np.int32)
        self._largest_share = np.ones(extent, np.float32)
        self._direction = np.zeros(extent, np.float32)
        self._contrast = np.zeros(extent, np.float32)

    def paint(self, shape: Shape, colour: ArrayLike, slope: ArrayLike = (0, 0)) -> Footprint:
        """Lay a shape over what is there, with the next region number.

        Args:
            shape: What to paint.
            colour: The level at the shape's centre, or one level for each channel.
            slope: The shading in levels a pixel, to the right and downwards.
        """
        box, dx, dy, cover, direction = footprint = rasterise(shape, self.extent, self.quick)
        slope_x, slope_y = np.asarray(slope, np.float64)
        light, share = self.light[:, *box], self._largest_share[box]
        step = np.reshape(colour, (-1, 1, 1)) + slope_x * dx + slope_y * dy - light
        light += cover * step
        # A pixel is described by the outline that divides it most evenly.
        divides = (np.minimum(cover, 1 - cover) > (1 - share) * (1 - cover)) & (cover > 0)
        self._direction[box][divides] = direction[divides]
        self._contrast[box][divides] = np.sqrt((step[:, divides] ** 2).mean(0))
        np.maximum(share * (1 - cover), cover, out=share)
        self.count += 1
        self.regions[box][share == cover] = self.count
        return footprint

    @property
    def boundary(self) -> Array:
        """The pixels that take at least 1% of their light from a second object."""
        return self._largest_share <= 1 - _LEAST_SHARE

    def shared_boundary(self) -> tuple[Array, Array]:
        """`boundary` and `direction`, where an edge exactly between two pixels is half of each."""
        marks, direction, clear = self.boundary.astype(np.float16), self.direction, ~self.boundary
        for one, other, degrees in (np.s_[1:], np.s_[:-1], 0), (np.s_[:, 1:], np.s_[:, :-1], 90):
            between = (self.regions[one] != self.regions[other]) & clear[one] & clear[other]
            for side in one, other:
                marks[side][between], direction[side][between] = 0.5, degrees
        return marks, direction

    @property
    def direction(self) -> Array:
        """Degrees along the boundary, counter-clockwise from horizontal as displayed; else NaN."""
        return np.where(self.boundary, self._direction, np.nan)

    @property
    def contrast(self) -> Array:
        """The height of the step at each boundary pixel, as the channels' root mean square."""
        return np.where(self.boundary, self._contrast, 0)
