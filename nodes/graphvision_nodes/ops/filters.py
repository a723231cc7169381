"""Separable filters and pyramids in float32, for any number of dimensions.

They are several times faster than SciPy's. A filter acts on the last `dims` axes, or on all of
them if that is not stated, so (channels, H, W) takes `dims=2`. NaN spreads as far as a filter
reaches, except in `gradient`.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import contiguous
from graphvision_nodes.ops.simd import (
    LANES,
    interleaved,
    load,
    load_first,
    load_splat,
    splat,
    store,
    store_first,
)
from graphvision_nodes.ops.strips import by_strips

# What lies beyond the frame, as NumPy's `pad` names it: a mirror image, or the last sample.
Border: TypeAlias = Literal["symmetric", "edge"]

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_IDENTITY = np.ones(1, np.float32)


def correlated(
    array: Array, weights: Sequence[ArrayLike], border: Border = "symmetric", step: int = 1
) -> Array:
    """Correlate each of the last axes with its own weights, whose number is odd.

    Args:
        array: What to filter.
        weights: One list for each of the last axes.
        border: What lies beyond the frame.
        step: Keeps every so many samples along those axes, starting with the first.
    """
    taps = [np.array(each, np.float32) for each in weights]
    result, first = contiguous(array), array.ndim - len(taps)
    shape = [*array.shape[:first], *(-(-size // step) for size in array.shape[first:])]
    if not array.size:
        return np.empty(shape, np.float32)
    for axis, each in enumerate(taps[:-2], first):
        planes = result.reshape(math.prod(shape[:axis]), array.shape[axis], -1)
        result = _filter_planes(planes, each, _IDENTITY, border, step, 1)
    if len(taps) == 1:
        planes = result.reshape(1, -1, array.shape[-1])
        return _filter_planes(planes, _IDENTITY, taps[0], border, 1, step).reshape(shape)
    planes = result.reshape(-1, *array.shape[-2:])
    return _filter_planes(planes, taps[-2], taps[-1], border, step, step).reshape(shape)


def smoothed(
    array: Array, weights: Array, dims: int | None = None, border: Border = "symmetric"
) -> Array:
    """The weighted mean along each axis."""
    return correlated(array, [weights / weights.sum()] * (dims or array.ndim), border)


@lru_cache(256)
def gaussian_weights(sigma: float) -> Array:
    """A Gaussian that sums to 1 and reaches ceil(3·sigma) samples each way."""
    reach = math.ceil(3 * sigma)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 0.1)) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)


def gaussian(
    array: Array,
    sigma: float | Sequence[float],
    dims: int | None = None,
    border: Border = "symmetric",
) -> Array:
    """A Gaussian blur. `sigma` is one width, or one for each of the last axes."""
    if isinstance(sigma, Sequence):
        return correlated(array, [gaussian_weights(each) for each in sigma], border)
    return correlated(array, [gaussian_weights(sigma)] * (dims or array.ndim), border)


def halved(array: Array, dims: int | None = None, border: Border = "edge") -> Array:
    """The next level of a Gaussian pyramid. Its sample i lies on sample 2i of `array`."""
    return correlated(array, [_BINOMIAL] * (dims or array.ndim), border, step=2)


def doubled(coarse: Array, extent: Sequence[int]) -> Array:
    """Interpolate a level from `halved` smoothly onto the `extent` that it was halved from."""
    fine = np.zeros((*coarse.shape[: coarse.ndim - len(extent)], *extent), np.float32)
    add_doubled(coarse, fine, len(extent))
    return fine


def add_doubled(coarse: Array, fine: Array, dims: int | None = None) -> None:
    """Add `doubled(coarse)` to `fine`, which is contiguous float32."""
    dims = dims or fine.ndim
    for axis in range(fine.ndim - dims, fine.ndim - 2):
        at, last = np.arange(fine.shape[axis]), coarse.shape[axis] - 1
        # An even sample takes 1/8, 6/8 and 1/8 of three coarse ones, an odd one half each of two.
        picks = np.clip([(at - 1) // 2, at // 2, (at + 1) // 2, at // 2 + 1], 0, last)
        coarse = np.tensordot(np.array([1, 3, 3, 1]) / 8, coarse.take(picks, axis), (0, axis))
    rows = (coarse.shape[-2], fine.shape[-2]) if dims > 1 else (1, 1)
    _add_doubled_planes(
        np.empty(coarse.shape[-1] + 2 + LANES, np.float32),
        contiguous(coarse).reshape(-1, rows[0], coarse.shape[-1]),
        fine.reshape(-1, rows[1], fine.shape[-1]),
    )


def gradient(array: Array) -> Array:
    """Central differences along each axis, as (axes, ...).

    They are one-sided next to the frame and next to NaN, and 0 where neither side is known.
    """
    padded = np.pad(contiguous(array), 1, constant_values=np.nan)
    strides = np.array(padded.strides) // padded.itemsize
    row_starts = np.tensordot(strides[:-1], np.indices(array.shape[:-1]), 1).ravel()
    slopes = np.empty((array.ndim, len(row_starts), array.shape[-1]), np.float32)
    _differences(padded.ravel(), row_starts + strides.sum(), strides, slopes)
    return slopes.reshape(array.ndim, *array.shape)


@lru_cache(256)
def _sources(length: int, reach: int, border: Border) -> Array:
    """The sample that each place of a padded axis shows."""
    return np.pad(np.arange(length), reach, border)


def _filter_planes(
    planes: Array, down: Array, across: Array, border: Border, row_step: int, column_step: int
) -> Array:
    count, height, width = planes.shape
    result = np.empty((count, -(-height // row_step), -(-width // column_step)), np.float32)
    rows = _sources(height, len(down) // 2, border)
    columns = _sources(width, len(across) // 2, border) if len(across) > 1 else rows[:0]

    def filter_strip(strip: slice) -> None:
        line = np.zeros(width + len(across) + LANES, np.float32)
        starts = np.arange(max(len(down), len(across)))[None].repeat(2, 0)
        steps, span = (row_step, column_step), (strip.start, strip.stop)
        _correlate(planes, down, across, rows, columns, steps, span, line, starts, result.ravel())

    by_strips(filter_strip, result.shape[1], planes.size)
    return result


@inlined
def _weighted_sums(
    source: Array, starts: Array, weights: Array, count: int, target: Array, to: int
) -> None:
    """target[to + x] = Σ weight·source[start + x], for each x below `count`."""
    whole = count - count % (4 * LANES)
    # Four sums at a time, since each addition waits for the one before it.
    for x in range(0, whole, 4 * LANES):
        a = b = c = d = splat(0.0)
        for tap in range(len(weights)):
            at, weight = starts[tap] + x, load_splat(weights, tap)
            a, b = a + load(source, at) * weight, b + load(source, at + LANES) * weight
            c += load(source, at + 2 * LANES) * weight
            d += load(source, at + 3 * LANES) * weight
        for index, total in enumerate((a, b, c, d)):
            store(target, to + x + index * LANES, total)
    for x in range(whole, count, LANES):
        total = splat(0.0)
        for tap in range(len(weights)):
            total += load_first(source, starts[tap] + x, count - x) * load_splat(weights, tap)
        store_first(target, to + x, total, count - x)


@kernel
def _correlate(
    planes: Array, down: Array, across: Array, rows: Array, columns: Array, steps: tuple[int, int],
    span: tuple[int, int], line: Array, starts: Array, result: Array,
) -> None:  # fmt: skip
    """Each output row is filtered downwards into `line`, and then across.

    `starts` has two rows: scratch for the taps down, and 0, 1, 2 and so on for those across.
    """
    (count, height, width), (row_step, column_step) = planes.shape, steps
    out_height, out_width = -(-height // row_step), -(-width // column_step)
    reach, row_starts, shifts = len(across) // 2, starts[0], starts[1]
    for plane in range(count):
        for y in range(*span):
            for tap in range(len(down)):
                row_starts[tap] = (plane * height + rows[y * row_step + tap]) * width
            _weighted_sums(planes, row_starts, down, width, line, reach)
            for x in range(reach):
                line[x] = line[reach + columns[x]]
                line[reach + width + x] = line[reach + columns[reach + width + x]]
            to = (plane * out_height + y) * out_width
            target, at = (result, to) if column_step == 1 else (line, 0)
            _weighted_sums(line, shifts, across, width, target, at)
            for x in range(out_width if column_step > 1 else 0):
                result[np.uint64(to + x)] = line[np.uint64(column_step * x)]


@kernel
def _add_doubled_planes(line: Array, coarse: Array, fine: Array) -> None:
    _, rows, columns = coarse.shape
    for plane in range(len(fine)):
        for y in range(fine.shape[1]):
            above, level, below = (0.0, 0.5, 0.5) if y % 2 else (0.125, 0.75, 0.125)
            first, at = plane * rows, y // 2
            for x in range(0, columns, LANES):
                left = columns - x
                total = load_first(coarse, (first + max(at - 1, 0)) * columns + x, left) * above
                total += load_first(coarse, (first + at) * columns + x, left) * level
                total += (
                    load_first(coarse, (first + min(at + 1, rows - 1)) * columns + x, left) * below
                )
                store(line, 1 + x, total)
            line[0], line[columns + 1] = line[1], line[columns]
            start = (plane * fine.shape[1] + y) * fine.shape[2]
            for x in range(0, (fine.shape[2] + 1) // 2, LANES):
                middle, right = load(line, x + 1), load(line, x + 2)
                even, odd = 0.75 * middle + 0.125 * (load(line, x) + right), 0.5 * (middle + right)
                low, high = interleaved(even, odd)
                to, rest = start + 2 * x, fine.shape[2] - 2 * x
                store_first(fine, to, low + load_first(fine, to, rest), rest)
                to, rest = to + LANES, rest - LANES
                store_first(fine, to, high + load_first(fine, to, rest), rest)


@inlined
def _slope(before: float, here: float, after: float) -> float:
    behind, ahead = here - before, after - here
    behind = ahead if np.isnan(behind) else behind
    ahead = behind if np.isnan(ahead) else ahead
    return 0.0 if np.isnan(ahead) else (behind + ahead) / 2


@kernel
def _differences(padded: Array, row_starts: Array, strides: Array, slopes: Array) -> None:
    for row, start in enumerate(row_starts):
        for axis, stride in enumerate(strides):
            before, here, after = padded[start - stride :], padded[start:], padded[start + stride :]
            for x in range(slopes.shape[2]):
                slopes[axis, row, x] = _slope(before[x], here[x], after[x])
