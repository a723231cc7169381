"""The kernels of the motion model."""

import math
from collections.abc import Sequence

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.displacements import Flow
from graphvision_nodes.ops.planes import contiguous, framed_planes
from graphvision_nodes.ops.simd import LANES, Vector, load

_BEFORE, _AFTER = 2, 3  # the samples that cubic interpolation may read beyond the frame
_NEIGHBOURS = 48  # the number of samples of a disc-shaped neighbourhood
_SAME_VOTE = 0.97  # a displacement that agrees so well with the first gets its share
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def framed(frame: Array) -> Array:
    """A frame as `warped` takes it: flat, with a margin that repeats its edge."""
    rows = np.pad(contiguous(frame), (_BEFORE, _AFTER), "edge")
    return np.append(rows, np.zeros(LANES, np.float32))


def warped(frame: Array, part: Region, dx: Array, dy: Array) -> Array:
    """A `framed` picture at the pixels of `part`, each displaced. Beyond the frame it is NaN.

    `dx` and `dy` are (..., height, width). The interpolation is Catmull–Rom.
    """
    dx, dy = (contiguous(each).reshape(-1, part.width) for each in (dx, dy))
    result = np.empty(dx.shape, np.float32)
    _warp(
        frame, part.top, part.left, part.height, part.image_height, part.image_width, dx, dy,
        np.empty(8 * LANES, np.float32), np.zeros(16 * LANES, np.float32), result,
    )  # fmt: skip
    return result.reshape(-1, part.height, part.width)


@inlined
def _cubic_weights(shifts: Array, at: int, count: int, weights: Array, to: int) -> None:
    shift = simd.load_first(shifts, at, count)
    t = shift - simd.floor(shift)
    simd.store(weights, to, t * ((1.0 - 0.5 * t) * t - 0.5))
    simd.store(weights, to + LANES, t * t * (1.5 * t - 2.5) + 1.0)
    simd.store(weights, to + 2 * LANES, t * ((2.0 - 1.5 * t) * t + 0.5))
    simd.store(weights, to + 3 * LANES, t * t * (0.5 * t - 0.5))


@inlined
def _gather_coherent(
    frame: Array, stride: int, start: int, right: Vector, down: Vector, samples: Array
) -> None:
    """Loads each lane's 4×4 samples, where lanes are offset by at most one pixel (the flags)."""
    for row in range(4):
        at = start + row * stride
        before = simd.where(down, load(frame, at + stride), load(frame, at))
        for column in range(4):
            at += 1
            after = simd.where(down, load(frame, at + stride), load(frame, at))
            simd.store(samples, (4 * row + column) * LANES, simd.where(right, after, before))
            before = after


@kernel
def _warp(
    frame: Array, top: int, left: int, height: int, image_height: int, image_width: int, dx: Array,
    dy: Array, weights: Array, samples: Array, result: Array,
) -> None:  # fmt: skip
    width, stride = dx.shape[1], image_width + _BEFORE + _AFTER
    for line in range(len(dx)):
        y = top + line % height
        for x in range(0, width, LANES):
            at, count = line * width + x, min(width - x, LANES)
            origin = (y + _BEFORE - 1) * stride + left + x + _BEFORE - 1
            right, down = math.floor(dx[line, x] - 0.5), math.floor(dy[line, x] - 0.5)
            over_x = simd.floor(simd.load_first(dx, at, count)) - right
            over_y = simd.floor(simd.load_first(dy, at, count)) - down
            spread = simd.maximum(simd.absolute(over_x - 0.5), simd.absolute(over_y - 0.5))
            if (
                simd.all_of((spread < 1.0) | (simd.lane_numbers() >= count))
                and 0 <= left + x + right < image_width - count - 1
                and 0 <= y + down < image_height - 2
            ):
                start = origin + down * stride + right
                _gather_coherent(frame, stride, start, over_x > 0.5, over_y > 0.5, samples)
            else:
                for lane in range(count):
                    u, v = dx[line, x + lane], dy[line, x + lane]
                    inside = -0.5 <= left + x + lane + u <= image_width - 0.5
                    if not (inside and -0.5 <= y + v <= image_height - 0.5):
                        samples[lane] = np.nan
                        continue
                    start = origin + math.floor(v) * stride + lane + math.floor(u)
                    for tap in range(16):
                        source = np.uint64(start + tap // 4 * stride + tap % 4)
                        samples[np.uint64(tap * LANES + lane)] = frame[source]
            _cubic_weights(dx, at, count, weights, 0)
            _cubic_weights(dy, at, count, weights, 4 * LANES)
            total = simd.splat(0.0)
            for row in range(4):
                across = simd.splat(0.0)
                for column in range(4):
                    sample = load(samples, (4 * row + column) * LANES)
                    across += sample * load(weights, column * LANES)
                total += across * load(weights, (4 + row) * LANES)
            simd.store_first(result, at, total, count)


def costs(seen: Array, expected: Array, precision: Array, freedom: float, unseen: float) -> Array:
    """Student's t of each difference, in nats above that of a perfect match; `unseen` for NaN."""
    _costs(seen, contiguous(expected), contiguous(precision), freedom, unseen)
    return seen


@kernel
def _costs(seen: Array, expected: Array, precision: Array, freedom: float, unseen: float) -> None:
    size = expected.size
    for plane in range(len(seen)):
        for at in range(0, size, LANES):
            left = size - at
            gap = simd.load_first(seen, plane * size + at, left)
            gap -= simd.load_first(expected, at, left)
            square = gap * gap * simd.load_first(precision, at, left)
            cost = (freedom + 1) / 2 * simd.log(1.0 + square * (1 / freedom))
            cost = simd.where(simd.is_number(square), cost, unseen)
            simd.store_first(seen, plane * size + at, cost, left)


def cheapest(costs: Array, dx: Array, dy: Array) -> Array:
    """(2, H, W): at each pixel, the first of the displacement fields that costs least."""
    flow = np.empty((2, *costs.shape[1:]), np.float32)
    _choose(costs, dx, dy, flow)
    return flow


@kernel
def _choose(costs: Array, dx: Array, dy: Array, flow: Array) -> None:
    size = flow[0].size
    for at in range(0, size, LANES):
        left, least = size - at, simd.splat(np.inf)
        u = v = simd.splat(0.0)
        for place in range(at, costs.size, size):
            cost = simd.load_first(costs, place, left)
            u = simd.where(cost < least, simd.load_first(dx, place, left), u)
            v = simd.where(cost < least, simd.load_first(dy, place, left), v)
            least = simd.minimum(cost, least)
        simd.store_first(flow, at, u, left)
        simd.store_first(flow, size + at, v, left)


def normal_equations(
    terms: Array, smooth: Array, share: float, precision: Array, outlying: float, flow: Array
) -> Array:
    """Each pixel's xx, xy, yy and right-hand sides, in which outliers count less.

    Args:
        terms: The slopes down and across, and the difference between the frames under `flow`.
        smooth: Their local means, of which a `share` is taken off.
    """
    equations = np.empty((5, *precision.shape), np.float32)
    _equate(terms, smooth, share, contiguous(precision), outlying, contiguous(flow), equations)
    return equations


@inlined
def _detail(terms: Array, smooth: Array, share: float, at: int, left: int) -> Vector:
    return simd.load_first(terms, at, left) - share * simd.load_first(smooth, at, left)


@kernel
def _equate(
    terms: Array, smooth: Array, share: float, precision: Array, outlying: float, flow: Array,
    equations: Array,
) -> None:  # fmt: skip
    size = precision.size
    for at in range(0, size, LANES):
        left = size - at
        down = _detail(terms, smooth, share, at, left)
        across = _detail(terms, smooth, share, size + at, left)
        gap = _detail(terms, smooth, share, 2 * size + at, left)
        weight = simd.load_first(precision, at, left)
        weight /= 1.0 + weight * gap * gap * (1 / outlying)
        target = across * simd.load_first(flow, at, left) - gap
        target += down * simd.load_first(flow, size + at, left)
        along_x, along_y = weight * across, weight * down
        sums = along_x * across, along_x * down, along_y * down, along_x * target, along_y * target
        for index in range(5):
            simd.store_first(equations, index * size + at, sums[index], left)


def _with_neighbours(planes: Sequence[Array], radius: int) -> tuple[Array, int, Array]:
    """The padded planes, the index of their first pixel, and offsets that cover a disc evenly."""
    # The first planes are dx and dy. Their margin is a displacement that no pixel matches.
    padded = framed_planes((len(planes), *planes[0].shape), radius, 0.0)
    padded[:2] = 1e9
    for target, plane in zip(padded, planes, strict=True):
        target[radius:-radius, radius : radius + plane.shape[1]] = plane
    turns = np.arange(_NEIGHBOURS // 2 + 1)
    spiral = np.rint(radius * np.sqrt(turns / turns[-1]) * np.exp(1j * _GOLDEN_ANGLE / 2 * turns))
    offsets = (spiral.imag * padded.shape[2] + spiral.real).astype(np.intp)
    return padded, radius * (padded.shape[2] + 1), np.r_[offsets, -offsets[1:]]


@inlined
def _tukey_weight(gap_x: Vector, gap_y: Vector, sharpness: float) -> Vector:
    """Tukey's weight of a difference between two displacements."""
    weight = simd.maximum(1.0 - (gap_x * gap_x + gap_y * gap_y) * sharpness, 0.0)
    return weight * weight


@inlined
def _similarity(planes: Array, at: int, other: int) -> Vector:
    """The similarity of two pixels from 0 to 1, by their difference in the third plane."""
    gap = load(planes, 2 * planes[0].size + other) - load(planes, 2 * planes[0].size + at)
    return 1.0 / (1.0 + gap * gap)


def votes(
    flow: Flow, appearance: Array, dx: Array, dy: Array, radius: int, tolerance: float
) -> Array:
    """For each displacement field, the share of a pixel's neighbours that have that displacement.

    Args:
        flow: The neighbours' displacements.
        appearance: A neighbour that differs by 1 in this counts half.
        dx: (fields, H, W), the displacements to the right.
        dy: The displacements downwards.
        radius: The radius of the neighbourhood.
        tolerance: The difference in displacement at which a neighbour ceases to count.
    """
    result, weights = (
        np.empty(dx.shape, np.float32),
        np.empty((_NEIGHBOURS + 1) * LANES, np.float32),
    )
    neighbourhood = _with_neighbours([flow.dx, flow.dy, appearance], radius)
    _vote(*neighbourhood, dx, dy, tolerance**-2, weights, result)
    return result


@kernel
def _vote(
    planes: Array, origin: int, offsets: Array, dx: Array, dy: Array, sharpness: float,
    weights: Array, result: Array,
) -> None:  # fmt: skip
    (fields, height, width), size = result.shape, planes[0].size
    for y in range(height):
        for x in range(0, width, LANES):
            at, total = origin + y * planes.shape[2] + x, simd.splat(0.0)
            for index, offset in enumerate(offsets):
                weight = _similarity(planes, at, at + offset)
                simd.store(weights, index * LANES, weight)
                total += weight
            first_u = first_v = first_share = simd.splat(np.inf)
            for field in range(fields):
                to, share = (field * height + y) * width + x, simd.splat(0.0)
                u, v = simd.load_first(dx, to, width - x), simd.load_first(dy, to, width - x)
                is_like_first = _tukey_weight(u - first_u, v - first_v, sharpness) > _SAME_VOTE
                for index in range(0 if simd.all_of(is_like_first) else len(offsets)):
                    offset = offsets[index]
                    gaps = load(planes, at + offset) - u, load(planes, size + at + offset) - v
                    share += load(weights, index * LANES) * _tukey_weight(*gaps, sharpness)
                share = simd.where(is_like_first, first_share, share)
                if field == 0:
                    first_u, first_v, first_share = u, v, share
                simd.store_first(result, to, share / total, width - x)


def pooled_flow(
    flow: Array, appearance: Array, equations: Array, radius: int, tolerance: float,
    stiffness: float,
) -> Array:  # fmt: skip
    """dx and dy, from the equations of the neighbours that look and move alike.

    Args:
        equations: (5, H, W), each pixel's normal equations: xx, xy, yy and the right-hand sides.
        stiffness: The precision that a neighbour's displacement has without any texture.
    """
    result = np.empty((2, *appearance.shape), np.float32)
    neighbourhood = _with_neighbours([*flow, appearance, *equations], radius)
    _pool(*neighbourhood, tolerance**-2, stiffness, result)
    return result


@kernel
def _pool(
    planes: Array, origin: int, offsets: Array, sharpness: float, stiffness: float, result: Array
) -> None:
    (_, height, width), size = result.shape, planes[0].size
    for y in range(height):
        for x in range(0, width, LANES):
            at = origin + y * planes.shape[2] + x
            own_x, own_y = load(planes, at), load(planes, size + at)
            xx = xy = yy = right_x = right_y = simd.splat(0.0)
            for offset in offsets:
                other = at + offset
                u, v = load(planes, other), load(planes, size + other)
                weight = _tukey_weight(u - own_x, v - own_y, sharpness) * _similarity(
                    planes, at, other
                )
                xx += weight * (load(planes, 3 * size + other) + stiffness)
                xy += weight * load(planes, 4 * size + other)
                yy += weight * (load(planes, 5 * size + other) + stiffness)
                right_x += weight * (load(planes, 6 * size + other) + stiffness * u)
                right_y += weight * (load(planes, 7 * size + other) + stiffness * v)
            inverse, to = 1.0 / (xx * yy - xy * xy), y * width + x
            simd.store_first(result, to, (yy * right_x - xy * right_y) * inverse, width - x)
            to += height * width
            simd.store_first(result, to, (xx * right_y - xy * right_x) * inverse, width - x)
