"""Small filters, written row by row so that they vectorise. SciPy's take ten times as long."""

import numpy as np

from graphvision import Array
from graphvision_nodes._compiled import inlined, kernel


def gaussian(plane: Array, scale: float) -> Array:
    reach = round(3 * scale)
    return smoothed(plane, np.exp(-0.5 * (np.arange(-reach, reach + 1) / scale) ** 2))


def smoothed(plane: Array, weights: Array) -> Array:
    """The weighted mean along both axes, in float32, with the frame as a mirror."""
    padded = np.pad(np.ascontiguousarray(plane, np.float32), len(weights) // 2, "symmetric")
    result = np.zeros(plane.shape, np.float32)
    _convolve(padded, (weights / weights.sum()).astype(np.float32), result)
    return result


@inlined
def _add_scaled(total: Array, row: Array, weight: float) -> None:
    for x in range(len(total)):
        total[x] += weight * row[x]


@kernel
def _convolve(padded: Array, weights: Array, result: Array) -> None:
    row = np.empty(padded.shape[1], np.float32)
    for y in range(len(result)):
        row.fill(0)
        for tap in range(len(weights)):
            _add_scaled(row, padded[y + tap], weights[tap])
        for tap in range(len(weights)):
            _add_scaled(result[y], row[tap:], weights[tap])


def gradient(plane: Array) -> Array:
    """Central differences down and across, one-sided next to the frame and what is unobserved."""
    slopes = np.empty((2, *plane.shape), np.float32)
    _differences(np.pad(np.ascontiguousarray(plane, np.float32), 1, constant_values=np.nan), slopes)
    return slopes


@inlined
def _slope(before: float, here: float, after: float) -> float:
    behind, ahead = here - before, after - here
    behind = ahead if np.isnan(behind) else behind
    ahead = behind if np.isnan(ahead) else ahead
    return 0.0 if np.isnan(ahead) else (behind + ahead) / 2


@kernel
def _differences(padded: Array, slopes: Array) -> None:
    for y in range(slopes.shape[1]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        for x in range(slopes.shape[2]):
            slopes[0, y, x] = _slope(above[x + 1], row[x + 1], below[x + 1])
            slopes[1, y, x] = _slope(row[x], row[x + 1], row[x + 2])
