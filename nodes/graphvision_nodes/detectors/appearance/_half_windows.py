"""The variance between and within the two halves of a window, at each orientation."""

from functools import cache, lru_cache

import numpy as np

from graphvision import Array
from graphvision_nodes.detectors.appearance.description import ANGLES, ORIENTATIONS
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import (
    LANES,
    load,
    load_first,
    log,
    maximum,
    minimum,
    splat,
    store_first,
)
from graphvision_nodes.ops.strips import by_strips

RADIUS = 5
_ALONG, _ACROSS = 3.0, 1.5  # the window's Gaussian weights, in samples
_BETWEEN_FLOOR = 10.0  # relative to the floor on the variance within a half
# The share of a step that lens blur adds to each half's variance. At 0, a sharp step peaks twice.
_LEAK = 0.1


@cache
def half_windows() -> Array:
    """The weights of one half at each orientation. The other half is its mirror in the centre."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    sin, cos = np.sin(ANGLES)[:, None, None], np.cos(ANGLES)[:, None, None]
    along, across = x * cos - y * sin, x * sin + y * cos
    weights = across.clip(0, 1) * np.exp(-0.5 * ((along / _ALONG) ** 2 + (across / _ACROSS) ** 2))
    weights *= (x * x + y * y <= RADIUS * (RADIUS + 1)) & (weights > 0.08)
    return np.array(weights / weights.sum((1, 2), keepdims=True), np.float32)


@cache
def _taps() -> tuple[Array, Array, Array]:
    flat = half_windows().reshape(ORIENTATIONS, -1)
    heaviest = np.argsort(-flat, axis=1, kind="stable")[:, : (flat > 0).sum(1).max()]
    y, x = np.divmod(heaviest, 2 * RADIUS + 1)
    return y - RADIUS, x - RADIUS, np.take_along_axis(flat, heaviest, 1)


def add_log_variances(moments: Array, floor: float, mix: Array, result: Array) -> None:
    """Add weighted sums of three logs: the variance between the halves, and within each.

    Args:
        moments: (components + 1, H, W): a vector's local means, then its mean squared length.
        floor: A variance below which differences are ignored.
        mix: (sums, 3): the weights of the variance between, the lower within and the higher within.
        result: (sums, orientations, H, W).
    """
    planes, height, width = moments.shape
    padded = np.empty((planes, height + 2 * RADIUS, width + 2 * RADIUS + LANES), np.float32)
    _pad(moments, _mirrored(height, RADIUS), _mirrored(width, RADIUS + LANES), padded)
    y, x, weights = _taps()
    terms = padded, y * padded.shape[2] + x, weights, floor, mix.astype(np.float32)
    by_strips(lambda rows: _compare(*terms, (rows.start, rows.stop), result), height, result.size)


@lru_cache(64)
def _mirrored(length: int, after: int) -> Array:
    return np.pad(np.arange(length, dtype=np.uint32), (RADIUS, after), "symmetric")


@kernel
def _pad(planes: Array, rows: Array, columns: Array, padded: Array) -> None:
    for plane in range(len(planes)):
        for y in range(len(rows)):
            for x in range(len(columns)):
                padded[plane, y, x] = planes[plane, rows[y], columns[x]]


@kernel
def _compare(
    padded: Array, offsets: Array, weights: Array, floor: float, mix: Array, span: tuple[int, int],
    result: Array,
) -> None:  # fmt: skip
    planes, rows, columns = padded.shape
    sums, orientations, height, width = result.shape
    for y in range(*span):
        for x in range(0, width, LANES):
            for turn in range(orientations):
                apart = within_one = within_other = splat(0.0)
                for plane in range(planes):
                    centre = (plane * rows + y + RADIUS) * columns + x + RADIUS
                    one = other = splat(0.0)
                    for tap in range(offsets.shape[1]):
                        one += load(padded, centre + offsets[turn, tap]) * weights[turn, tap]
                        other += load(padded, centre - offsets[turn, tap]) * weights[turn, tap]
                    if plane < planes - 1:
                        apart += (one - other) * (one - other)
                        within_one -= one * one
                        within_other -= other * other
                    else:
                        within_one += one
                        within_other += other
                between = log(apart * 0.25 + _BETWEEN_FLOOR * floor)
                least = apart * (0.25 * _LEAK) + floor
                calmer = log(maximum(minimum(within_one, within_other), 0.0) + least)
                busier = log(maximum(maximum(within_one, within_other), 0.0) + least)
                for s in range(sums):
                    to = ((s * orientations + turn) * height + y) * width + x
                    total = between * mix[s, 0] + calmer * mix[s, 1] + busier * mix[s, 2]
                    store_first(result, to, load_first(result, to, width - x) + total, width - x)
