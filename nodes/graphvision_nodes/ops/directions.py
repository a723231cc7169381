"""The mean direction of oriented labels. A direction repeats after 180°, so angles are doubled."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import contiguous
from graphvision_nodes.ops.simd import LANES, Vector, where

# A least-squares fit of half the arctangent on [0, 1], in degrees; it is within 0.003°.
_t = np.linspace(0, 1, 64)
_A1, _A3, _A5, _A7, _A9 = np.linalg.lstsq(
    _t[:, None] ** np.arange(1, 10, 2), np.degrees(np.arctan(_t)) / 2
)[0]


def mean_vectors(planes: Array, directions: Array) -> Array:
    """Σ plane · (cos 2θ, sin 2θ), as (2, ...). `directions` is from `labels.direction_vectors`."""
    result = np.empty((2, *planes.shape[1:]), np.float32)
    _sum(contiguous(planes), directions, result)
    return result


def mean_degrees(planes: Array, directions: Array) -> Array:
    """The direction of `mean_vectors`, from 0° up to 180°."""
    result = np.empty(planes.shape[1:], np.float32)
    _halve_angles(contiguous(planes), directions, result)
    return result


@inlined
def mean_vector(planes: Array, directions: Array, at: int, left: int) -> tuple[Vector, Vector]:
    """`mean_vectors` for a kernel, at the flat index of a pixel with `left` more in its row."""
    cos, sin, size = simd.splat(0.0), simd.splat(0.0), planes.size // len(planes)
    for label in range(len(planes)):
        if directions[label, 0] or directions[label, 1]:
            share = simd.load_first(planes, label * size + at, left)
            cos, sin = cos + share * directions[label, 0], sin + share * directions[label, 1]
    return cos, sin


@kernel
def _sum(planes: Array, directions: Array, result: Array) -> None:
    size = result.size // 2
    for at in range(0, size, LANES):
        cos, sin = mean_vector(planes, directions, at, size - at)
        simd.store_first(result, at, cos, size - at)
        simd.store_first(result, size + at, sin, size - at)


@kernel
def _halve_angles(planes: Array, directions: Array, result: Array) -> None:
    for at in range(0, result.size, LANES):
        cos, sin = mean_vector(planes, directions, at, result.size - at)
        x, y = simd.absolute(cos), simd.absolute(sin)
        t = simd.minimum(x, y) / simd.maximum(simd.maximum(x, y), 1e-37)
        square = t * t
        angle = t * (_A1 + square * (_A3 + square * (_A5 + square * (_A7 + square * _A9))))
        angle = where(y > x, 45.0 - angle, angle)
        angle = where(cos < 0.0, 90.0 - angle, angle)
        angle = where(sin < 0.0, 180.0 - angle, angle)
        simd.store_first(result, at, where(angle < 180.0, angle, 0.0), result.size - at)
