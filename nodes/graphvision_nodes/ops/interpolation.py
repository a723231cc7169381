"""Reading planes between their pixels."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.planes import contiguous


def bilinear(stacks: Array, plane: Array, y: Array, x: Array) -> Array:
    """Interpolate each of (stacks, planes, H, W) bilinearly at points, each in its own plane."""
    result = np.empty((len(stacks), len(plane)), np.float32)
    _interpolate(stacks, plane, contiguous(y), contiguous(x), result)
    return result


@kernel
def _interpolate(stacks: Array, plane: Array, ys: Array, xs: Array, result: Array) -> None:
    count, _, height, width = stacks.shape
    for point in range(len(plane)):
        y, x, p = (
            min(max(ys[point], 0), height - 1),
            min(max(xs[point], 0), width - 1),
            plane[point],
        )
        top, left = int(y), int(x)
        bottom, right = min(top + 1, height - 1), min(left + 1, width - 1)
        down, across = y - top, x - left
        for s in range(count):
            upper = stacks[s, p, top, left] * (1 - across) + stacks[s, p, top, right] * across
            lower = stacks[s, p, bottom, left] * (1 - across) + stacks[s, p, bottom, right] * across
            result[s, point] = upper * (1 - down) + lower * down
