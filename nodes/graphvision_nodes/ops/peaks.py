"""Local maxima, in any number of dimensions."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import LANES, load


def _strides(shape: tuple[int, ...]) -> Array:
    return np.cumprod([1, *shape[:0:-1]])[::-1]


def _steps(dims: int) -> Array:
    """(dims, 3^dims): to a pixel's neighbours and itself, in C order."""
    return np.indices((3,) * dims).reshape(dims, -1) - 1


def local_maxima(values: Array, least: float) -> Array:
    """The flat indices of the maxima above `least`. Of equal neighbours, the first counts."""
    shape = tuple(side + 2 for side in values.shape)
    flat = np.full(np.prod(shape) + LANES, -np.inf, np.float32)
    flat[:-LANES].reshape(shape)[(slice(1, -1),) * values.ndim] = values
    steps, is_peak = _strides(shape) @ _steps(values.ndim), np.zeros(len(flat), bool)
    _mark(flat, steps[steps > 0], float(least), is_peak)
    places = np.array(np.unravel_index(np.flatnonzero(is_peak), shape)) - 1
    return np.asarray(_strides(values.shape) @ places)


@kernel
def _mark(flat: Array, steps: Array, least: float, is_peak: Array) -> None:
    for at in range(steps[-1], len(flat) - LANES - steps[-1], LANES):
        value = load(flat, at)
        wins = value > least
        if simd.any_of(wins):
            for step in steps:
                wins = wins & (value > load(flat, at - step)) & (value >= load(flat, at + step))
            simd.store(is_peak, at, wins)


def neighbours(sites: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """(steps, sites): the flat indices around and at the sites, and which are in the picture."""
    moved = np.array(np.unravel_index(sites, shape))[:, None] + _steps(len(shape))[..., None]
    inside = ((moved >= 0) & (moved < np.array(shape)[:, None, None])).all(0)
    return np.ravel_multi_index(tuple(moved), shape, "clip"), np.asarray(inside)
