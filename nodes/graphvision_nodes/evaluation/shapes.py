"""Convex shapes that know exactly which pixels they touch and which they fill.

Coordinates are offsets from the shape's centre, and a pixel is the unit square around its own.
"""

import math
from dataclasses import dataclass

import numpy as np

from graphvision import Array


@dataclass(frozen=True)
class Circle:
    x: float
    y: float
    radius: float

    @property
    def reach(self) -> float:
        return self.radius

    def contains(self, dx: Array, dy: Array, half_side: float = 0.0) -> Array:
        """Whether all of the square around each point is inside."""
        inside: Array = (abs(dx) + half_side) ** 2 + (abs(dy) + half_side) ** 2 <= self.radius**2
        return inside

    def touches(self, dx: Array, dy: Array) -> Array:
        gap_x, gap_y = np.maximum(abs(dx) - 0.5, 0), np.maximum(abs(dy) - 0.5, 0)
        touched: Array = gap_x**2 + gap_y**2 < self.radius**2
        return touched


@dataclass(frozen=True)
class Rectangle:
    x: float
    y: float
    half_length: float
    half_width: float
    radians: float

    @property
    def reach(self) -> float:
        return math.hypot(self.half_length, self.half_width)

    def contains(self, dx: Array, dy: Array, half_side: float = 0.0) -> Array:
        """Whether all of the square around each point is inside."""
        cos, sin = math.cos(self.radians), math.sin(self.radians)
        shadow = half_side * (abs(cos) + abs(sin))  # of the square, on either of the shape's axes
        along, across = abs(dx * cos + dy * sin), abs(dy * cos - dx * sin)
        inside: Array = (along + shadow <= self.half_length) & (across + shadow <= self.half_width)
        return inside

    def touches(self, dx: Array, dy: Array) -> Array:
        """Two rectangles meet unless an axis of one of them separates them."""
        cos, sin = abs(math.cos(self.radians)), abs(math.sin(self.radians))
        in_columns = abs(dx) < self.half_length * cos + self.half_width * sin + 0.5
        in_rows = abs(dy) < self.half_length * sin + self.half_width * cos + 0.5
        touched: Array = self.contains(dx, dy, -0.5) & in_columns & in_rows
        return touched


Shape = Circle | Rectangle
