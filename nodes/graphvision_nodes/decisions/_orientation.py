"""The kernel of `orientation`."""

from collections.abc import Mapping

import numpy as np

from graphvision import Array
from graphvision_nodes.labels import doubled_angles
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.planes import contiguous
from graphvision_nodes.ops.simd import LANES, where

# A least-squares fit of half the arctangent on [0, 1], in degrees; it is within 0.003°.
_t = np.linspace(0, 1, 64)
_A1, _A3, _A5, _A7, _A9 = np.linalg.lstsq(
    _t[:, None] ** np.arange(1, 10, 2), np.degrees(np.arctan(_t)) / 2
)[0]


def mean_direction(probabilities: Array, angles: Mapping[int, float]) -> Array:
    """The circular mean in [0°, 180°) over the planes that `angles` gives a direction."""
    result = np.empty(probabilities.shape[1:], np.float32)
    directions = doubled_angles(tuple(angles.values()))
    _mean(contiguous(probabilities), np.array(list(angles)), directions, result)
    return result


@kernel
def _mean(probabilities: Array, planes: Array, directions: Array, result: Array) -> None:
    for at in range(0, result.size, LANES):
        left, cos, sin = result.size - at, simd.splat(0.0), simd.splat(0.0)
        for index, plane in enumerate(planes):
            share = simd.load_first(probabilities, plane * result.size + at, left)
            cos, sin = cos + share * directions[index, 0], sin + share * directions[index, 1]
        x, y = simd.absolute(cos), simd.absolute(sin)
        t = simd.minimum(x, y) / simd.maximum(simd.maximum(x, y), 1e-37)
        square = t * t
        angle = t * (_A1 + square * (_A3 + square * (_A5 + square * (_A7 + square * _A9))))
        angle = where(y > x, 45.0 - angle, angle)
        angle = where(cos < 0.0, 90.0 - angle, angle)
        angle = where(sin < 0.0, 180.0 - angle, angle)
        simd.store_first(result, at, where(angle < 180.0, angle, 0.0), left)
