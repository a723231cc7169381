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
    order: Array, evidence: Array, unseen: Array, width: int, cost: float, labels: Array
) -> None:
    """Label the disjoint components of upper level sets whose outlines gather most evidence.

    The components form a tree, so one pass finds the optimum: a component is worth its outline's
    evidence less `cost`, or what can be had inside it if that is more.

    Args:
        order: The pixels, highest first.
        evidence: What a crack gains from the pixel on either side of it.
        unseen: For each pixel, how many of its four neighbours are missing from `order`.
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
        # An outline that runs where nothing is seen counts against, whatever the slope there.
        outline, best = -2.0 * abs(evidence[pixel]) * unseen[pixel], 0.0
        frame = 0.0
        if unseen[pixel]:
            y, x = divmod(pixel, width)
            frame += (y == 1) + (y == height - 2) + (x == 1) + (x == width - 2)
        for other in (pixel - width, pixel - 1, pixel + 1, pixel + width):
            crack = np.float64(evidence[pixel]) + evidence[other]
            if leader[other] < 0:
                outline += crack if unseen[other] >= 0 else 0.0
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
    for y in range(height):
        for x in range(width):
            nearest, step = (column[y, x] ** 2 if labels[y, x] else 0.0), 1
            while step * step < nearest:
                for other in (max(x - step, 0), min(x + step, width - 1)):
                    rise = column[y, other] if labels[y, other] == labels[y, x] else 0.0
                    nearest = min(nearest, step * step + rise * rise)
                step += 1
            depth[y, x] = np.sqrt(nearest)
