"""Where the objects of a drawn field lie. Each function gives rows of x, y and radius."""

import math

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes.cameras import choose, log_uniform

_MOST_OBJECTS = 500
_TRIES = 40


def _lattice(rng: Generator, side: int, radius: float, spacing: float, jitter: float) -> Array:
    """A square or hexagonal grid, which may be turned."""
    period = 2 * radius * spacing
    count = math.ceil(side / period)
    rows, columns = np.mgrid[-count : count + 1, -count : count + 1].reshape(2, -1)
    step = choose(rng, (1, 1j), (1, np.exp(1j * np.pi / 3)))
    turn = np.exp(1j * choose(rng, (1, 0), (1, rng.uniform(0, np.pi))))
    points = (columns + rows * step) * period * turn + complex(*rng.uniform(0.4, 0.6, 2)) * side
    centres = rng.normal(np.column_stack([points.real, points.imag]), jitter * radius)
    margin = choose(rng, (1, 0), (1, rng.uniform(0, side / 4)))
    centres = centres[((centres > margin) & (centres < side - margin)).all(1)]
    return np.column_stack([centres, np.full(len(centres), radius)])


def scattered(rng: Generator, side: int, radii: Array, spacing: float) -> Array:
    """Places objects at random or in colonies, wherever there is room."""
    placed, colonies = np.empty((0, 3)), rng.random() < 0.3
    for radius in radii:
        tries = rng.uniform(0, side, (_TRIES, 2))
        if colonies and len(placed) and rng.random() < 0.93:
            beside = placed[rng.integers(len(placed), size=_TRIES)]
            way = np.sin(rng.uniform(0, 2 * np.pi, (_TRIES, 1)) + np.array([0, np.pi / 2]))
            tries = beside[:, :2] + way * 1.02 * spacing * (beside[:, 2:] + radius)
        squares = (tries[:, :1] - placed[:, 0]) ** 2 + (tries[:, 1:] - placed[:, 1]) ** 2
        free = (squares >= (spacing * (placed[:, 2] + radius)) ** 2).all(1)
        free &= ((tries >= 0) & (tries < side)).all(1)
        if free.any():
            placed = np.vstack([placed, [*tries[free.argmax()], radius]])
    return placed


def arrangement(rng: Generator, side: int, radius: float, spacing: float) -> Array:
    """An empty, regular, sparse, dense or packed field.

    Args:
        radius: The radius of a typical object.
        spacing: The least distance between two centres, over the sum of their radii.
    """
    kind = choose(rng, (8, "empty"), (11, "array"), (11, "packed"), (35, "sparse"), (35, "dense"))
    if kind == "empty":
        return np.empty((0, 3))
    if kind == "array":
        return _lattice(rng, side, radius, max(spacing, 1) + rng.uniform(0, 0.9), 0)
    if kind == "packed":
        return _lattice(rng, side, radius, spacing + 0.08, rng.uniform(0.03, 0.15))
    cover = log_uniform(rng, 0.002, 0.3) if kind == "sparse" else rng.uniform(0.3, 1.4)
    count = min(math.ceil(cover * side**2 / (np.pi * radius**2)), _MOST_OBJECTS)
    variety = choose(rng, (3, 0), (6, rng.uniform(0, 0.35)), (1.5, 0.8))
    radii = radius * rng.lognormal(0, variety, count + 2 * (variety > 0.5))
    return scattered(rng, side, np.sort(radii.clip(2, max(1.3 * radius, 36)))[::-1], spacing)
