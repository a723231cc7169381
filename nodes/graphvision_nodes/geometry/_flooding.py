"""Kernels that visit pixels from the highest down, joining them into components.

Arrays are flat and have a margin of one pixel that is never visited.
"""

import numpy as np

from graphvision import Array
from graphvision_nodes._compiled import inlined, kernel


@inlined
def _root(leader: Array, pixel: int) -> int:
    while leader[pixel] != pixel:
        leader[pixel] = leader[leader[pixel]]
        pixel = leader[pixel]
    return pixel


@kernel
def best_level_sets(
    order: Array, evidence: Array, missing: Array, width: int, cost: float, labels: Array
) -> None:
    """Label the disjoint components of upper level sets whose outlines gather most evidence.

    The components form a tree, so one pass finds the optimum: a component is worth its outline's
    evidence less `cost`, or what can be had inside it if that is more.

    Args:
        order: The pixels, highest first.
        evidence: (2, pixels): what a crack gains from a pixel above or below it, and beside it.
        missing: Whether a pixel is not in `order`.
        labels: Zeros, to be overwritten.
    """
    leader = np.full(len(labels), -1, np.int32)
    parent = np.empty(len(labels), np.int32)
    newest = np.empty(len(labels), np.int32)  # the tree node that a leader now stands for
    totals = np.empty((len(labels), 3), np.float64)
    height = len(labels) // width
    for pixel in order:
        mine = int(pixel)
        leader[pixel] = parent[pixel] = pixel
        outline = best = frame = 0.0
        for step, axis in ((-width, 0), (-1, 1), (1, 1), (width, 0)):
            other = pixel + step
            if missing[other]:
                # Where nothing is seen, an outline loses whatever the slope.
                outline -= 2 * abs(evidence[axis, pixel])
                y, x = divmod(other, width)
                frame += y == 0 or y == height - 1 or x == 0 or x == width - 1
                continue
            crack = np.float64(evidence[axis, pixel]) + evidence[axis, other]
            if leader[other] < 0:
                outline += crack
                continue
            outline -= crack
            theirs = _root(leader, other)
            if theirs != mine:
                parent[newest[theirs]] = pixel
                outline += totals[theirs, 0]
                best += totals[theirs, 1]
                frame += totals[theirs, 2]
                if mine == pixel or theirs < mine:
                    mine, theirs = theirs, mine
                leader[theirs] = mine
        # What holds most of the frame is the background.
        if outline - cost > best and frame <= height + width - 4:
            best, labels[pixel] = outline - cost, 1
        totals[mine, 0], totals[mine, 1], totals[mine, 2] = outline, best, frame
        newest[mine] = pixel
    count = 0
    for pixel in order[::-1]:
        if parent[pixel] != pixel and labels[parent[pixel]]:
            labels[pixel] = labels[parent[pixel]]
        elif labels[pixel]:
            count += 1
            labels[pixel] = count


@kernel
def summits(order: Array, height: Array, labels: Array, width: int, dip: float, top: Array) -> None:
    """Give each pixel, in `top`, the summit that it climbs to within its region.

    A summit counts only if every way to a higher one descends by more than `dip`.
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
        top[pixel] = _root(top, uphill)
        for step in steps:
            if labels[pixel + step] == labels[pixel] and top[pixel + step] >= 0:
                low, high = _root(top, pixel), _root(top, pixel + step)
                if height[low] > height[high]:
                    low, high = high, low
                if height[low] - height[pixel] <= dip:
                    top[low] = high
    for pixel in order:
        top[pixel] = _root(top, pixel)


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
