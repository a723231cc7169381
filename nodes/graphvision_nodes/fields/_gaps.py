"""The kernel of `close_gaps`."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import bordered, contiguous
from graphvision_nodes.ops.simd import LANES, load, where

_MARGIN = 3
_ON_CURVE = 0.4  # a lower ridge is no part of a curve
_LEAST_ONE, _LEAST_TWO = 0.02, 0.1  # the probability of each pixel in a gap of one, and of two
_STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


def closed(ridge: Array, probability: Array) -> Array:
    result = np.array(ridge, np.float32, order="C")
    _close(bordered(ridge, _MARGIN, 0.0), contiguous(probability), np.empty(LANES, bool), result)
    return result


@inlined
def _at(ridge: Array, y: int, x: int) -> float:
    value: float = ridge[y + _MARGIN, x + _MARGIN]
    return value


@inlined
def _chance(ridge: Array, probability: Array, y: int, x: int) -> float:
    """The probability of a pixel that could fill a gap; 0 on a curve or beyond the frame."""
    is_inside = 0 <= y < probability.shape[0] and 0 <= x < probability.shape[1]
    return probability[y, x] if is_inside and _at(ridge, y, x) <= _ON_CURVE else 0.0


@inlined
def _other_curve(ridge: Array, y: int, x: int, last_y: int, last_x: int) -> float:
    """The highest ridge beside a pixel, apart from the pixels around the one before an end."""
    highest = 0.0
    for dy, dx in _STEPS:
        if max(abs(y + dy - last_y), abs(x + dx - last_x)) > 1:
            highest = max(highest, _at(ridge, y + dy, x + dx))
    return highest


@inlined
def _extend(ridge: Array, probability: Array, y: int, x: int, result: Array) -> None:
    """Fill the likeliest path of one pixel, or else of two, from an end to another curve."""
    back_y = back_x = 0
    for dy, dx in _STEPS:
        if _at(ridge, y + dy, x + dx) > _ON_CURVE:
            back_y, back_x = dy, dx
    best, value, path = 0.0, 0.0, (y, x, y, x)
    for dy, dx in _STEPS:
        first = _chance(ridge, probability, y + dy, x + dx)
        if dy * back_y + dx * back_x > 0 or first < _LEAST_ONE:
            continue
        reached = _other_curve(ridge, y + dy, x + dx, y + back_y, x + back_x)
        if reached > _ON_CURVE and 1 + first > best:
            best, value, path = 1 + first, reached, (y + dy, x + dx, y + dy, x + dx)
        for ey, ex in _STEPS:
            row, column = y + dy + ey, x + dx + ex
            both = min(first, _chance(ridge, probability, row, column))
            if ey * dy + ex * dx > 0 and both > max(best, _LEAST_TWO):
                reached = _other_curve(ridge, row, column, y + back_y, x + back_x)
                if reached > _ON_CURVE:
                    best, value, path = both, reached, (y + dy, x + dx, row, column)
    for row, column in path[:2], path[2:]:
        result[row, column] = max(result[row, column], min(value, _at(ridge, y, x)))


@kernel
def _close(ridge: Array, probability: Array, is_end: Array, result: Array) -> None:
    (height, width), stride = result.shape, ridge.shape[1]
    for y in range(height):
        for x in range(0, width, LANES):
            at, count = (y + _MARGIN) * stride + x + _MARGIN, simd.splat(0.0)
            for dy, dx in _STEPS:
                count += where(load(ridge, at + dy * stride + dx) > _ON_CURVE, 1.0, 0.0)
            ends = (load(ridge, at) > _ON_CURVE) & (simd.absolute(count - 1.0) < 0.5)
            if simd.any_of(ends):
                simd.store(is_end, 0, ends)
                for lane in range(min(LANES, width - x)):
                    if is_end[lane]:
                        _extend(ridge, probability, y, x + lane, result)
