"""The kernel of `blob_strength`, for any number of dimensions."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import contiguous
from graphvision_nodes.ops.simd import LANES, Vector, load, where

_FLAT, _ROUGH = 3.7, 8.7  # a ring's range in standard errors, from noise alone to clear structure
_SLACK = 1.5  # standard errors by which noise alone lifts the highest level on a ring
_MODEL_ERROR = 0.2  # a share of the ring's unevenness, as its samples miss the very top of a line
# Up to this `corner` the wide ring is skipped: it would hit more spots than corners.
_STRAIGHT = 1.5


def keep_strongest(
    smooth: Array, weight: Array, unevenness: Array, noise: float, offsets: Array, spread: float,
    corner: float, sag: float, strength: Array,
) -> None:  # fmt: skip
    """Put this scale's signed strength where it exceeds that in `strength`.

    `noise` is that of `smooth` where `weight` and `unevenness` are 1, and `spread` is a height's
    relative to it.
    """
    reach = 2 * abs(offsets).max(0)
    shape = np.add(smooth.shape, 2 * reach)
    shape[-1] += LANES
    padded = np.full(shape, np.nan, np.float32)
    padded[tuple(map(slice, reach, reach + smooth.shape))] = smooth
    strides = np.array(padded.strides) // padded.itemsize
    rows = np.tensordot(strides[:-1], np.indices(smooth.shape[:-1]), 1).ravel() + strides @ reach
    terms = contiguous(weight), contiguous(unevenness), noise, spread, corner, sag
    _compare(padded.ravel(), rows, offsets @ strides, *terms, strength)


@inlined
def _around(smooth: Array, at: int, offsets: Array, complete: bool) -> tuple[Vector, ...]:
    """A ring's sum, its seen and its whole pairs, its extremes, and those of its pairs' means."""
    total, count = simd.splat(0.0), simd.splat(len(offsets))
    paired = count
    high = high_pair = simd.splat(-np.inf)
    low = low_pair = simd.splat(np.inf)
    for offset in offsets:
        a, b = load(smooth, at + offset), load(smooth, at - offset)
        if not complete:
            paired -= where(simd.is_number(a + b), 0.0, 1.0)
            a, b = where(simd.is_number(a), a, b), where(simd.is_number(b), b, a)
            count -= where(simd.is_number(a), 0.0, 1.0)
        pair = a + b
        total += pair if complete else where(simd.is_number(pair), pair, 0.0)
        high = simd.maximum(simd.maximum(a, b), high)
        low = simd.minimum(simd.minimum(a, b), low)
        high_pair, low_pair = simd.maximum(pair, high_pair), simd.minimum(pair, low_pair)
    return total, count, paired, low, high, 0.5 * low_pair, 0.5 * high_pair


@kernel
def _compare(
    smooth: Array, rows: Array, offsets: Array, weight: Array, unevenness: Array, usual: float,
    spread: float, corner: float, sag: float, strength: Array,
) -> None:  # fmt: skip
    width = strength.shape[-1]
    for row, start in enumerate(rows):
        for x in range(0, width, LANES):
            at, to, left = start + x, row * width + x, width - x
            noise = usual * simd.load_first(unevenness, to, left)
            noise /= simd.sqrt(simd.maximum(simd.load_first(weight, to, left), 1e-3))
            ring = _around(smooth, at, offsets, True)
            if not simd.all_of(simd.is_number(ring[0])):
                ring = _around(smooth, at, offsets, False)
            total, count, paired, low, high, low_pair, high_pair = ring
            # A straight edge, unlike a corner, divides a ring twice as wide in the same way.
            lowest, highest = low_pair, high_pair
            for offset in offsets[: len(offsets) * (corner > _STRAIGHT) : 2]:
                pair = 0.5 * (load(smooth, at + 2 * offset) + load(smooth, at - 2 * offset))
                lowest, highest = simd.minimum(pair, lowest), simd.maximum(pair, highest)
            # An edge or a line predicts the mean of two opposite samples at the centre. A corner
            # can exceed that by the spread of those means, and a curved edge by a share of the
            # ring's range, but neither can exceed the ring's extremes.
            mean, span = 0.5 * total / count, high - low
            bend = corner * (highest - lowest) + sag * span
            allowance = _MODEL_ERROR * (high_pair - low_pair + 0.3 * span) - _SLACK * noise
            # Where the frame or a mask cuts the ring, only its extremes are safe bounds.
            is_cut = paired < len(offsets)
            bend = where(is_cut, span, bend)
            allowance = where(is_cut, allowance + 0.1 * span + noise, allowance)
            rise = simd.maximum(simd.minimum(high, high_pair + bend) + allowance - mean, 0.0)
            fall = simd.maximum(mean - simd.maximum(low, low_pair - bend) + allowance, 0.0)
            structure = (span / noise - _FLAT) * (1 / (_ROUGH - _FLAT))
            structure = simd.minimum(simd.maximum(structure, where(is_cut, 1.0, 0.0)), 1.0)
            height = load(smooth, at) - mean
            above, below = height - structure * rise, 0.0 - height - structure * fall
            z = simd.maximum(above, simd.maximum(below, simd.splat(0.0))) / (noise * spread)
            best = simd.load_first(strength, to, left)
            signed = where(above > below, z, 0.0 - z)
            simd.store_first(strength, to, where(z > simd.absolute(best), signed, best), left)
