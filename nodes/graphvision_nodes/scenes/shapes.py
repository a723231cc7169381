"""Shapes to paint on a canvas. Pixel centres are at whole numbers, and y points down."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from graphvision import Array

UNBOUNDED = 1e9  # the reach of a shape that crosses any canvas


class Shape(Protocol):
    """Anything with a centre, a reach and a signed distance can be painted."""

    @property
    def x(self) -> float: ...

    @property
    def y(self) -> float: ...

    @property
    def reach(self) -> float:
        """The radius of a circle about the centre that holds the whole shape."""

    def depth(self, dx: Array, dy: Array) -> Array:
        """The distance inside the outline, negative outside, at offsets from the centre.

        Only its sign has to be right more than a pixel away from the outline.
        """


def rotated(dx: Array, dy: Array, radians: float) -> tuple[Array, Array]:
    """Offsets along and across an axis that is turned clockwise as displayed."""
    cos, sin = math.cos(radians), math.sin(radians)
    return dx * cos + dy * sin, dy * cos - dx * sin


def _wrapped(position: Array, period: float) -> Array:
    """The offset from the nearest multiple of the period."""
    return np.asarray(position - period * np.rint(position / period))


class Circle(NamedTuple):
    x: float
    y: float
    reach: float

    def depth(self, dx: Array, dy: Array) -> Array:
        return np.asarray(self.reach - np.sqrt(dx * dx + dy * dy))


class Rectangle(NamedTuple):
    x: float
    y: float
    half_length: float
    half_width: float
    radians: float = 0.0

    @property
    def reach(self) -> float:
        return math.hypot(self.half_length, self.half_width)

    def depth(self, dx: Array, dy: Array) -> Array:
        along, across = rotated(dx, dy, self.radians)
        return np.asarray(np.minimum(self.half_length - abs(along), self.half_width - abs(across)))


class Ellipse(NamedTuple):
    x: float
    y: float
    half_length: float
    half_width: float
    radians: float = 0.0

    @property
    def reach(self) -> float:
        return max(self.half_length, self.half_width)

    def depth(self, dx: Array, dy: Array) -> Array:
        along, across = rotated(dx, dy, self.radians)
        u, v = (abs(along) + 1e-6) / self.half_length, across / self.half_width
        level = np.sqrt(u * u + v * v)
        gradient = np.sqrt((u / self.half_length) ** 2 + (v / self.half_width) ** 2) / level
        return np.asarray((1 - level) / gradient)


class Polygon(NamedTuple):
    """A simple polygon. `corners` are offsets from the centre, as complex numbers dx + i dy."""

    x: float
    y: float
    corners: Array

    @property
    def reach(self) -> float:
        return float(abs(self.corners).max())

    def depth(self, dx: Array, dy: Array) -> Array:
        squared, inside = np.full(dx.shape, np.inf, np.float32), np.zeros(dx.shape, bool)
        corners = self.corners.tolist()
        for start, end in zip(corners, [*corners[1:], corners[0]], strict=True):
            side, u, v = end - start, dx - start.real, dy - start.imag
            share = ((u * side.real + v * side.imag) / max(abs(side) ** 2, 1e-12)).clip(0, 1)
            gap = (u - share * side.real) ** 2 + (v - share * side.imag) ** 2
            np.minimum(squared, gap, out=squared)
            if side.imag:
                crosses = (dy >= start.imag) != (dy >= end.imag)
                inside ^= crosses & (u < v * (side.real / side.imag))
        return np.asarray(np.where(inside, 1, -1) * np.sqrt(squared), np.float32)


class Blob(NamedTuple):
    """A smooth outline whose log radius is a sum of waves around the centre.

    `waves` holds the complex amplitudes of the waves with 2, 3, ... periods.
    """

    x: float
    y: float
    radius: float
    waves: Array

    @property
    def reach(self) -> float:
        return self.radius * math.exp(abs(self.waves).sum())

    def depth(self, dx: Array, dy: Array) -> Array:
        angle = np.arctan2(dy, dx)
        swell, tilt = np.zeros_like(angle), np.zeros_like(angle)
        for periods, wave in enumerate(self.waves.tolist(), 2):
            cos, sin = np.cos(periods * angle), np.sin(periods * angle)
            swell += wave.real * cos + wave.imag * sin
            tilt += periods * (wave.imag * cos - wave.real * sin)
        radial = self.radius * np.exp(swell) - np.sqrt(dx * dx + dy * dy)
        return np.asarray(radial / np.sqrt(1 + tilt * tilt))


class HalfPlane(NamedTuple):
    """The half-plane below a line through the centre, before rotation."""

    x: float
    y: float
    radians: float = 0.0
    reach: float = UNBOUNDED

    def depth(self, dx: Array, dy: Array) -> Array:
        return rotated(dx, dy, self.radians)[1]


class Stripes(NamedTuple):
    x: float
    y: float
    period: float
    width: float
    radians: float = 0.0
    reach: float = UNBOUNDED

    def depth(self, dx: Array, dy: Array) -> Array:
        across = rotated(dx, dy, self.radians)[1]
        return np.asarray(self.width / 2 - abs(_wrapped(across, self.period)))


class Checkerboard(NamedTuple):
    """Every other square of a grid."""

    x: float
    y: float
    side: float
    radians: float = 0.0
    reach: float = UNBOUNDED

    def depth(self, dx: Array, dy: Array) -> Array:
        u, v = (
            self.side / 2 - abs(_wrapped(offset, 2 * self.side))
            for offset in rotated(dx, dy, self.radians)
        )
        return np.asarray(np.copysign(np.minimum(abs(u), abs(v)), u * v))


class Grid(NamedTuple):
    """Copies of a shape at the points of a square grid. The shape must fit in one cell."""

    x: float
    y: float
    shape: Shape
    period: float
    radians: float = 0.0
    reach: float = UNBOUNDED

    def depth(self, dx: Array, dy: Array) -> Array:
        along, across = rotated(dx, dy, self.radians)
        return self.shape.depth(_wrapped(along, self.period), _wrapped(across, self.period))


class Intersection(NamedTuple):
    """The part of `pattern` that lies inside `window`."""

    window: Shape
    pattern: Shape

    @property
    def x(self) -> float:
        return self.window.x

    @property
    def y(self) -> float:
        return self.window.y

    @property
    def reach(self) -> float:
        return self.window.reach

    def depth(self, dx: Array, dy: Array) -> Array:
        pattern = self.pattern.depth(dx + (self.x - self.pattern.x), dy + (self.y - self.pattern.y))
        return np.asarray(np.minimum(self.window.depth(dx, dy), pattern))
