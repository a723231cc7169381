"""Small filters, written row by row so that they vectorise. SciPy's take ten times as long."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.convolution import convolved


def gaussian(plane: Array, scale: float) -> Array:
    reach = round(3 * scale)
    return smoothed(plane, np.exp(-0.5 * (np.arange(-reach, reach + 1) / scale) ** 2))


def smoothed(plane: Array, weights: Array) -> Array:
    """The weighted mean along both axes, in float32, with the frame as a mirror."""
    padded = np.pad(np.ascontiguousarray(plane, np.float32), len(weights) // 2, "symmetric")
    return convolved(padded, (weights / weights.sum()).astype(np.float32))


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
