"""Discs and straight edges whose true positions are known."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from graphvision import Array

Distance = Callable[[Array, Array], Array]  # from the boundary, positive on the bright side


def disc(x0: float, y0: float, radius: float) -> Distance:
    return lambda x, y: radius - np.hypot(x - x0, y - y0)


def half_plane(x0: float, y0: float, degrees: float) -> Distance:
    """Bounded by the line through a point at this angle, counter-clockwise as displayed."""
    sin, cos = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return lambda x, y: (x - x0) * sin + (y - y0) * cos


def photograph(distance: Distance, blur: float, size: int = 96, fine: int = 8) -> Array:
    """A step from 60 to 160, blurred by a Gaussian lens and then averaged over each pixel."""
    y, x = (np.indices((size * fine,) * 2) + 0.5) / fine - 0.5
    light = ndimage.gaussian_filter((distance(x, y) * fine + 0.5).clip(0, 1), blur * fine)
    picture: Array = 60 + 100 * light.reshape(size, fine, size, fine).mean((1, 3))
    return picture
