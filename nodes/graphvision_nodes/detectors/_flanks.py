"""The kernel of `discount_flanks`."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.directions import mean_vector
from graphvision_nodes.ops.planes import bordered, contiguous
from graphvision_nodes.ops.simd import LANES, Vector, load, maximum, where

_MARGIN = 3


def discounted(
    relative: Array, grey: Array, directions: Array, margin: float, power: float
) -> Array:
    result = np.empty(relative.shape, np.float32)
    _discount(
        contiguous(relative), bordered(grey, _MARGIN, np.nan), directions, margin, power, result
    )
    return result


@inlined
def _rise(grey: Array, at: int, across: int, along: int) -> Vector:
    """The difference across two pixels, summed along three. Its noise is √6."""
    rise = load(grey, at + across) - load(grey, at - across)
    rise += load(grey, at + across - along) - load(grey, at - across - along)
    return rise + load(grey, at + across + along) - load(grey, at - across + along)


@inlined
def _steeper_nearby(grey: Array, at: int, across: int, along: int, margin: float) -> Vector:
    """How many times steeper the image is two pixels away, with the same sign; at least 1."""
    here = _rise(grey, at, across, along)
    sense = where(here < 0.0, -1.0, 1.0)
    before = sense * _rise(grey, at - 2 * across, across, along)
    after = sense * _rise(grey, at + 2 * across, across, along)
    return maximum(maximum(before, maximum(after, 0.0)) / (sense * here + margin), 1.0)


@kernel
def _discount(
    relative: Array, grey: Array, directions: Array, margin: float, power: float, result: Array
) -> None:
    (labels, height, width), stride = result.shape, grey.shape[1]
    for y in range(height):
        for x in range(0, width, LANES):
            to, left = y * width + x, width - x
            cos, _ = mean_vector(relative, directions, to, left)
            at = (y + _MARGIN) * stride + x + _MARGIN
            down, sideways = (
                _steeper_nearby(grey, at, stride, 1, margin),
                _steeper_nearby(grey, at, 1, stride, margin),
            )
            discount = simd.exp(simd.log(where(cos > 0.0, down, sideways)) * -power)
            for label in range(labels):
                ratio = simd.load_first(relative, label * height * width + to, left)
                if directions[label, 0] or directions[label, 1]:
                    ratio *= maximum(discount, 1e-6)
                simd.store_first(result, label * height * width + to, ratio, left)
