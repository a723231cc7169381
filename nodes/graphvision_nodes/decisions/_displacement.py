"""The kernel of `expected_displacement`."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import contiguous
from graphvision_nodes.ops.simd import LANES, Vector, load_first, maximum, splat, store_first, where

_SAME_MOTION = 1.0  # pixels within which labels count as one motion


def likeliest_motion(shares: Array, dx: Array, dy: Array) -> Array:
    """Its mean dx and dy, its probability, and the share of the labels that have it."""
    result = np.empty((4, *shares.shape[1:]), np.float32)
    _seek_mode(contiguous(shares), contiguous(dx), contiguous(dy), result)
    return result


@inlined
def _gap(dx: Array, dy: Array, place: int, left: int, u: Vector, v: Vector) -> Vector:
    across, down = load_first(dx, place, left) - u, load_first(dy, place, left) - v
    return across * across + down * down


@kernel
def _seek_mode(shares: Array, dx: Array, dy: Array, result: Array) -> None:
    size = result[0].size
    for at in range(0, size, LANES):
        left, mean_x, mean_y = size - at, splat(0.0), splat(0.0)
        for place in range(at, shares.size, size):
            share = load_first(shares, place, left)
            mean_x += share * load_first(dx, place, left)
            mean_y += share * load_first(dy, place, left)
        # Start from a likely label near the overall mean, which belongs to the likeliest motion.
        most, u, v, mass, agreeing = splat(-1.0), mean_x, mean_y, splat(0.0), splat(0.0)
        for place in range(at, shares.size, size):
            gap = _gap(dx, dy, place, left, mean_x, mean_y) + 0.1
            pull = load_first(shares, place, left) / (gap * gap)
            u = where(pull > most, load_first(dx, place, left), u)
            v = where(pull > most, load_first(dy, place, left), v)
            most = maximum(pull, most)
        for step in range(3):
            total = sum_x = sum_y = agreeing = splat(0.0)
            for place in range(at, shares.size, size):
                near = maximum(1.0 - _gap(dx, dy, place, left, u, v) * (0.5 / _SAME_MOTION**2), 0.0)
                weight = load_first(shares, place, left) * near + 1e-20
                sum_x += weight * load_first(dx, place, left)
                sum_y += weight * load_first(dy, place, left)
                total, agreeing = total + weight, agreeing + near
            if step < 2:  # the last round only counts the labels that agree
                u, v, mass = sum_x / total, sum_y / total, total
        for index, value in enumerate((u, v, mass, agreeing * (1 / len(shares)))):
            store_first(result, index * size + at, value, left)
