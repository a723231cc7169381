"""Shapes by their moments, which add up when regions merge."""

import numpy as np

from graphvision import Array


def moments(y: Array, x: Array) -> list[Array]:
    """What each pixel adds to the area and to the first and second moments."""
    return [np.ones(len(x)), x, y, x * x, y * y, x * y]


def ellipse_misfit(sums: Array) -> Array:
    """How far shapes are from ellipses, which spread their area least: 0, or 0.21 for a box."""
    area = sums[0].clip(1)
    x, y, xx, yy, xy = sums[1:6] / area
    spread = (xx - x * x + 1 / 12) * (yy - y * y + 1 / 12) - (xy - x * y) ** 2
    misfit: Array = np.sqrt(np.log(4 * np.pi * np.sqrt(spread) / area).clip(0))
    return misfit
