"""The watershed, by steepest ascent, in any number of dimensions."""

import itertools

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.strips import by_strips, looked_up


def basins(height: Array, within: Array | None = None, dip: float | None = None) -> Array:
    """Number the hills of a surface from 1, in the order of their first pixels.

    Each pixel belongs to the summit that steepest ascent takes it to. Diagonal steps count. For
    the valleys, negate the surface.

    Args:
        height: Finite numbers.
        within: The pixels to divide. All others get 0, and no path crosses them.
        dip: If stated, a summit counts only if every path to a higher one descends by more.
    """
    inner = (slice(1, -1),) * height.ndim
    padded = np.full(np.add(height.shape, 2), -np.inf, np.float32)
    strides = np.array(padded.strides) // padded.itemsize
    offsets = itertools.product((-1, 0, 1), repeat=height.ndim)
    steps = tuple(int(np.dot(offset, strides)) for offset in offsets if any(offset))
    flat, hills = padded.ravel(), np.zeros(padded.size, np.int32)

    def fill(rows: slice) -> None:
        np.copyto(padded[inner][rows], height[rows], where=True if within is None else within[rows])

    def point_uphill(rows: slice) -> Array:
        first = (rows.start + 1) * strides[0]
        pixels: Array = first + np.flatnonzero(padded[1:-1][rows] > -np.inf)
        _point_uphill(flat, pixels, steps, hills)
        return pixels

    by_strips(fill, len(height), height.size)
    pixels = np.concatenate(by_strips(point_uphill, len(height), height.size))
    summits = _climb(flat, pixels, hills)
    if dip is not None:
        onwards = steps[len(steps) // 2 :]
        found = by_strips(
            lambda some: _passes(flat, pixels[some], onwards, hills, len(summits)),
            len(pixels),
            len(pixels) * len(onwards),
        )
        pairs, passes = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(-passes, kind="stable")
        numbers = _merge_shallow(pairs[order], passes[order], summits, dip)
        return looked_up(numbers, hills.reshape(padded.shape)[inner])
    return np.ascontiguousarray(hills.reshape(padded.shape)[inner])


@kernel
def _point_uphill(height: Array, pixels: Array, steps: tuple[int, ...], hills: Array) -> None:
    """Write the index of each pixel's highest neighbour, or its own at a summit, negated."""
    for pixel in pixels:
        highest, way = height[pixel], 0
        for step in steps:
            # A tie goes to the earlier pixel, so that a plateau makes few hills.
            value = height[pixel + step]
            higher = (value > highest) | ((value == highest) & (step < way))
            highest, way = (value if higher else highest), (step if higher else way)
        hills[pixel] = -(pixel + way)


@kernel
def _climb(height: Array, pixels: Array, hills: Array) -> Array:
    """Replace the ways uphill by the hills' numbers, and return the height of each one's summit."""
    summits, count = np.empty(len(pixels) + 1, np.float32), 0
    for pixel in pixels:
        end = pixel
        while hills[end] < 0 and hills[end] != -end:
            end = -hills[end]
        if hills[end] < 0:
            count += 1
            hills[end], summits[count] = count, height[end]
        while pixel != end:
            following, hills[pixel] = -hills[pixel], hills[end]
            pixel = following
    return summits[: count + 1]


@kernel
def _passes(
    height: Array, pixels: Array, steps: tuple[int, ...], hills: Array, total: int
) -> tuple[Array, Array]:
    """Pairs of neighbouring hills, with the heights at which one can cross between them."""
    pairs, passes = np.empty((1024, 2), np.int32), np.empty(1024, np.float32)
    latest, count = np.zeros(total, np.int64), 0
    for pixel in pixels:
        for step in steps:
            one, other = hills[pixel], hills[pixel + step]
            if other == one or other == 0:
                continue
            one, other = min(one, other), max(one, other)
            level, known = min(height[pixel], height[pixel + step]), latest[other]
            if known < count and pairs[known, 0] == one and pairs[known, 1] == other:
                passes[known] = max(passes[known], level)
                continue
            if count == len(passes):
                pairs, passes = np.concatenate((pairs, pairs)), np.concatenate((passes, passes))
            pairs[count, 0], pairs[count, 1], passes[count] = one, other, level
            latest[other] = count
            count += 1
    return pairs[:count], passes[:count]


@kernel
def _root(parent: Array, hill: int) -> int:
    while parent[hill] != hill:
        parent[hill] = parent[parent[hill]]
        hill = parent[hill]
    return hill


@kernel
def _merge_shallow(pairs: Array, passes: Array, summits: Array, dip: float) -> Array:
    """New numbers. From the highest pass down, a hill within `dip` of it joins its neighbour."""
    parent = np.arange(len(summits))
    for index in range(len(passes)):
        low, high = _root(parent, pairs[index, 0]), _root(parent, pairs[index, 1])
        if summits[low] > summits[high]:
            low, high = high, low
        if summits[low] - passes[index] <= dip:
            parent[low] = high
    numbers, count = np.zeros(len(summits), np.int32), 0
    for hill in range(1, len(summits)):
        root = _root(parent, hill)
        if numbers[root] == 0:
            count += 1
            numbers[root] = count
        numbers[hill] = numbers[root]
    return numbers
