"""Kernels that grow regions: from pixels to basins, and from basins to one."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel


@kernel
def drain(relief: Array, sink: Array) -> None:
    """Give each pixel, in the flat array `sink`, the minimum that steepest descent takes it to."""
    height, width = relief.shape
    for y in range(height):
        for x in range(width):
            lowest, to = relief[y, x], y * width + x
            for row in (max(y - 1, 0), y, min(y + 1, height - 1)):
                for column in (max(x - 1, 0), x, min(x + 1, width - 1)):
                    # A tie goes to the earlier pixel, so that a plateau is one basin.
                    value, other = relief[row, column], row * width + column
                    lower = (value < lowest) | ((value == lowest) & (other < to))
                    lowest, to = (value if lower else lowest), (other if lower else to)
            sink[y * width + x] = to
    for pixel in range(len(sink)):
        end = sink[pixel]
        while sink[end] != end:
            end = sink[end]
        sink[pixel] = end


@kernel
def overlaps(roots: Array, pairs: Array, result: Array) -> None:
    """Bhattacharyya coefficients, from (regions, palettes, entries) roots of frequencies."""
    for seam in range(pairs.shape[1]):
        one, other = pairs[0, seam], pairs[1, seam]
        for palette in range(roots.shape[1]):
            total = np.float32(0)
            for entry in range(roots.shape[2]):
                total += roots[one, palette, entry] * roots[other, palette, entry]
            result[palette, seam] = total


@kernel
def join(pairs: Array, weakest: Array, sums: Array, into: Array) -> None:
    """Across each seam in turn, add the smaller region's `sums` to the larger's.

    A seam waits if its smaller region has changed or its larger is gone, as it was judged on them.
    """
    changed = np.zeros(len(into), np.bool_)
    for seam in weakest:
        smaller, larger = pairs[0, seam], pairs[1, seam]
        if not changed[smaller] and into[larger] == larger:
            changed[smaller] = changed[larger] = True
            into[smaller] = larger
            for quantity in range(sums.shape[1]):
                sums[larger, quantity] += sums[smaller, quantity]
