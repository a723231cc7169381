"""Smoothing and resampling stacks of planes. Sample i of a level lies on sample 2i of the last."""

import math

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import contiguous
from graphvision_nodes.ops.simd import LANES, load, load_first, splat, store, store_first

_BINOMIAL = np.array([1, 4, 6, 4, 1], np.float32) / 16


def blurred(planes: Array, sigma: float) -> Array:
    """A Gaussian blur of (..., H, W), with the border pixels repeated."""
    reach = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / max(sigma, 0.1)) ** 2)
    return _filtered(planes, (taps / taps.sum()).astype(np.float32), 1)


def halved(planes: Array) -> Array:
    """The next level of a Gaussian pyramid."""
    return _filtered(planes, _BINOMIAL, 2)


def _filtered(planes: Array, taps: Array, step: int) -> Array:
    *stack, height, width = planes.shape
    result = np.empty((math.prod(stack), -(-height // step), -(-width // step)), np.float32)
    row = np.zeros(width + len(taps) + LANES, np.float32)
    _convolve(contiguous(planes).reshape(-1, height, width), taps, step, row, result)
    return result.reshape(*stack, *result.shape[1:])


@kernel
def _convolve(planes: Array, taps: Array, step: int, row: Array, result: Array) -> None:
    count, height, width = planes.shape
    reach, (_, rows, columns) = len(taps) // 2, result.shape
    for plane in range(count):
        for y in range(rows):
            for x in range(0, width, LANES):
                total = splat(0.0)
                for tap in range(len(taps)):
                    source = plane * height + min(max(y * step + tap - reach, 0), height - 1)
                    total += load_first(planes, source * width + x, width - x) * taps[tap]
                store(row, reach + x, total)
            for x in range(reach):
                row[x], row[reach + width + x] = row[reach], row[reach + width - 1]
            for x in range(0, width, LANES):
                total = splat(0.0)
                for tap in range(len(taps)):
                    total += load(row, x + tap) * taps[tap]
                if step == 1:
                    store_first(result, (plane * rows + y) * width + x, total, width - x)
                else:
                    store(row, x, total)
            if step == 2:
                for x in range(columns):
                    result[plane, y, x] = row[2 * x]


@inlined
def _between_rows(coarse: Array, plane: int, y: int, x: int) -> float:
    above, level, below = (0.0, 0.5, 0.5) if y % 2 else (0.125, 0.75, 0.125)
    return float(
        np.float32(above) * coarse[plane, max(y // 2 - 1, 0), x]
        + np.float32(level) * coarse[plane, y // 2, x]
        + np.float32(below) * coarse[plane, min(y // 2 + 1, coarse.shape[1] - 1), x]
    )


@kernel
def add_doubled(coarse: Array, fine: Array) -> None:
    """Add a level, interpolated by a cubic B-spline, to the one below it."""
    columns = coarse.shape[2]
    for plane in range(len(fine)):
        for y in range(fine.shape[1]):
            left = middle = _between_rows(coarse, plane, y, 0)
            for x in range(columns):
                right = _between_rows(coarse, plane, y, min(x + 1, columns - 1))
                fine[plane, y, 2 * x] += 0.75 * middle + 0.125 * (left + right)
                if 2 * x + 1 < fine.shape[2]:
                    fine[plane, y, 2 * x + 1] += 0.5 * (middle + right)
                left, middle = middle, right


def sampled(stacks: Array, plane: Array, y: Array, x: Array) -> Array:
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
