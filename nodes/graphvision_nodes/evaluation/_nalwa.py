"""Nalwa's sequence of fits. With unit surfaces, the best fit has the largest projection."""

import math

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel

_TURNS = 4  # how many directions to each side of the plane's the cubic tries


@inlined
def _project(surfaces: Array, angle: int, index: int, window: Array) -> float:
    total = 0.0
    for pixel in range(len(window)):
        total += surfaces[angle, index, pixel] * window[pixel]
    return total


@inlined
def _explained(polynomials: Array, angle: int, degree: int, window: Array) -> float:
    """The sum of squares that a polynomial of this degree accounts for."""
    total = 0.0
    for index in range(degree):
        total += _project(polynomials, angle, index, window) ** 2
    return total


@inlined
def _refined_angle(polynomials: Array, gradient_angle: float, window: Array) -> int:
    angles = len(polynomials)
    start = math.floor(gradient_angle / math.pi * angles + 0.5)
    best, most = 0, -1.0
    for turned in range(start - _TURNS, start + _TURNS + 1):
        explained = _explained(polynomials, turned % angles, 3, window)
        if explained > most:
            best, most = turned % angles, explained
    return best


@inlined
def _best_step(
    tanhs: Array, angle: int, central: Array, side: bool, window: Array
) -> tuple[int, float]:
    """The best of the central offsets or of the others, and its projection."""
    best, most = 0, 0.0
    for offset in range(len(central)):
        if central[offset] == side:
            projection = abs(_project(tanhs, angle, offset, window))
            if projection > most:
                best, most = offset, projection
    return best, most


@kernel
def find_steps(
    grey: Array,
    radius: int,
    polynomials: Array,
    tanhs: Array,
    norms: Array,
    central: Array,
    least: float,
) -> Array:
    found = np.zeros(grey.shape, np.bool_)
    side = 2 * radius + 1
    window = np.empty(side * side)
    for y in range(radius, grey.shape[0] - radius):
        for x in range(radius, grey.shape[1] - radius):
            slope_y = slope_x = 0.0
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    value = grey[y + dy, x + dx] - grey[y, x]
                    window[(dy + radius) * side + dx + radius] = value
                    slope_y += dy * value
                    slope_x += dx * value
            if math.isnan(slope_x):
                continue
            angle = _refined_angle(polynomials, math.atan2(slope_y, slope_x), window)
            offset, projection = _best_step(tanhs, angle, central, True, window)
            found[y, x] = (
                projection > least * norms[angle, offset]
                and projection**2 > _explained(polynomials, angle, 2, window)
                and projection >= _best_step(tanhs, angle, central, False, window)[1]
            )
    return found
