"""Depth within regions, and the hills that it forms."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.regions._level_sets import root


@kernel
def summits(order: Array, height: Array, labels: Array, width: int, dip: float, top: Array) -> None:
    """Give each pixel, in `top`, the summit that it climbs to within its region.

    A summit counts only if every way to a higher one descends by more than `dip`. Planes are
    flat and have a margin of one pixel; `order` lists the labelled pixels, highest first.
    """
    top[:] = -1
    steps = (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1)
    for pixel in order:
        uphill = int(pixel)
        top[pixel] = pixel
        for step in steps:
            other = pixel + step
            if labels[other] == labels[pixel] and height[other] > height[uphill]:
                uphill = other
        top[pixel] = root(top, uphill)
        for step in steps:
            if labels[pixel + step] == labels[pixel] and top[pixel + step] >= 0:
                low, high = root(top, pixel), root(top, pixel + step)
                if height[low] > height[high]:
                    low, high = high, low
                if height[low] - height[pixel] <= dip:
                    top[low] = high
    for pixel in order:
        top[pixel] = root(top, pixel)


@kernel
def depths(labels: Array, depth: Array) -> None:
    """Each labelled pixel's distance from the nearest with another label. Both are (H, W).

    SciPy's distance transform cannot tell touching regions apart.
    """
    height, width = labels.shape
    column = np.full(labels.shape, np.float32(max(height, width)))
    for y in range(1, height):
        for x in range(width):
            column[y, x] = column[y - 1, x] + 1 if labels[y, x] == labels[y - 1, x] else 1
    for y in range(height - 2, -1, -1):
        for x in range(width):
            below = column[y + 1, x] + 1 if labels[y, x] == labels[y + 1, x] else 1
            column[y, x] = min(column[y, x], below)
    # Felzenszwalb and Huttenlocher's lower envelope of parabolas, for each run of one label.
    site, base, since = np.empty(width), np.empty(width), np.empty(width)
    for y in range(height):
        start = 0
        for stop in range(1, width + 1):
            if stop < width and labels[y, stop] == labels[y, start]:
                continue
            count = 0
            for x in range(max(start - 1, 0), min(stop + 1, width) if labels[y, start] else 0):
                lifted = x * x + (np.float64(column[y, x]) ** 2 if start <= x < stop else 0.0)
                crossing = -np.inf
                while count:
                    crossing = (lifted - base[count - 1]) / (2 * (x - site[count - 1]))
                    if crossing > since[count - 1]:
                        break
                    count -= 1
                site[count], base[count], since[count] = x, lifted, crossing
                count += 1
            for x in range(stop - 1, start - 1, -1):
                while count and since[count - 1] > x:
                    count -= 1
                depth[y, x] = (
                    np.sqrt(base[count - 1] + x * (x - 2 * site[count - 1])) if count else 0
                )
            start = stop
