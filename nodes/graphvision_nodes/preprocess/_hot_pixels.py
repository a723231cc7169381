"""The kernel of `remove_hot_pixels`."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.planes import bordered
from graphvision_nodes.ops.simd import LANES


def repaired(channels: Array, margin: float) -> Array:
    result = np.empty(channels.shape, np.float32)
    for channel, plane in zip(channels, result, strict=True):
        _repair(bordered(channel, 1, np.nan), margin, plane)
    return result


@kernel
def _repair(samples: Array, margin: float, result: Array) -> None:
    (height, width), stride = result.shape, samples.shape[1]
    for y in range(height):
        for x in range(0, width, LANES):
            lowest = low = simd.splat(np.inf)
            highest = high = simd.splat(-np.inf)
            for row in range(3):
                for column in range(3):
                    if row != 1 or column != 1:
                        neighbour = simd.load(samples, (y + row) * stride + x + column)
                        low = simd.where(neighbour < lowest, lowest, simd.minimum(neighbour, low))
                        high = simd.where(
                            neighbour > highest, highest, simd.maximum(neighbour, high)
                        )
                        lowest = simd.minimum(neighbour, lowest)
                        highest = simd.maximum(neighbour, highest)
            value, middle = simd.load(samples, (y + 1) * stride + x + 1), 0.5 * (low + high)
            lone = simd.absolute(value - middle) > 2.5 * simd.absolute(high - low) + margin
            simd.store_first(result, y * width + x, simd.where(lone, middle, value), width - x)
