"""Test patterns for detectors: flat windows, steps, lines and spots."""

import math

import numpy as np

from graphvision.tensors.base import Array


def distance_across(side: int, degrees: float) -> Array:
    """Each pixel's distance from a line through the centre of a square, (side, side)."""
    y, x = np.indices((side, side)) - side // 2
    angle = math.radians(degrees)
    across: Array = (x * math.sin(angle) + y * math.cos(angle)).round(9)
    return across


def step(distance: Array) -> Array:
    return np.clip(distance + 0.5, 0, 1)


def line(distance: Array) -> Array:
    return np.clip(1 - abs(distance), 0, 1)


def shapes(side: int, window: int) -> Array:
    """Patterns from 0 to 1 that show in a square's central `window`: (patterns, side, side)."""
    found, offsets = [], np.arange(-window // 2 + 1, window // 2 + 1)
    for degrees in (0, 45, 90, 135):
        across = distance_across(side, degrees)
        digital = np.rint(across / np.abs(np.diff(across, axis=int(degrees > 0))).max())
        for offset in offsets[:: window // 9 + 1]:
            found += [digital > offset, digital == offset, step(across - offset)]
    radius = np.hypot(distance_across(side, 0), distance_across(side, 90))
    found += [np.exp(-0.5 * (radius / width) ** 2) for width in (0.5, 1, 2)]
    patterns = np.array(found, float)
    shown: Array = patterns[np.ptp(central(patterns, window), axis=1) > 0.5]
    return shown


def extruded(squares: Array) -> Array:
    """Cubes that repeat each square along one of the three axes."""
    side = squares.shape[-1]
    return np.concatenate([np.expand_dims(squares, axis).repeat(side, axis) for axis in (1, 2, 3)])


def central(squares: Array, window: int) -> Array:
    """The samples of the window at the centre of each square or cube, as a row for each."""
    start = (squares.shape[-1] - window) // 2
    inner = squares[:, *[slice(start, start + window)] * (squares.ndim - 1)]
    return inner.reshape(len(squares), -1)
