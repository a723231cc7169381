"""The kernel of `step_edge`.

A hypothesis splits the window into a share u and a share 1 − u of each pixel. Each orientation
has one between every two lines and one halfway through each line, so all their correlations come
from one running sum of line sums. With v = Σ(u − ū)² and t the correlation with (u − ū)/√v,
a hypothesis is likelier than the flat window by √(2π)σ/(levels·√v) · exp(t²/2σ²).
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from graphvision import Array, Region, Tile
from graphvision_nodes._compiled import inlined, kernel, simd
from graphvision_nodes._compiled.planes import aligned, as_planes, clear_of_frame, padded
from graphvision_nodes._compiled.simd import LANES, Vector, load, maximum, splat, store, where

# A hypothesis's shape depends only on which pixels are observed: ū, 1/√v, and 1/√v times the
# number of off-centre aliasings that it stands for.
_MEAN, _INVERSE_NORM, _OFF_CENTRE = range(3)
_SHAPE = 3
_NEGLIGIBLE = -100 * math.log(2)  # where a likelihood's ratios stop


def likelihoods(
    grey: Array, order: Array, starts: Array, odds: Array, sigmas: Sequence[float],
    weights: Sequence[float], levels: float, tile: Tile,
) -> tuple[Array, Array]:  # fmt: skip
    """Log scales (n, H, W) and relative likelihoods (n, labels, H, W).

    There is one result for each noise level or, given their weights, one for their combination.
    """
    orientations, window = starts.shape[0], starts.shape[1] - 3
    samples, seen, complete = padded(grey, window // 2)
    clear = clear_of_frame(tile or Region.whole(grey.shape), window // 2)
    results = 1 if weights else len(sigmas)
    log_scale = np.empty((results, *grey.shape), np.float32)
    relative = np.empty((results, orientations + 1, *grey.shape), np.float32)
    spread = math.sqrt(2 * math.pi) * np.array(sigmas)
    shares = np.divide(weights, sum(weights)) if weights else np.ones(len(sigmas))
    noise = np.array([np.log(spread), math.pi / spread**2, spread / levels, shares], np.float32)
    shapes = _complete_shapes(starts.tobytes(), orientations)
    sizes = shapes.size, window * window, orientations * (2 * window + 1), orientations + 1
    scratch = tuple(aligned(size * LANES) for size in sizes)
    _scan(
        samples, seen, clear if complete else (0, 0, 0, 0), (order * LANES).astype(np.uint32),
        starts, *as_planes(odds), noise, math.log(levels), shapes, scratch, log_scale, relative,
    )  # fmt: skip
    return log_scale, relative


@cache
def _complete_shapes(packed_starts: bytes, orientations: int) -> Array:
    """The shapes where every pixel is observed, as numbers: vectors would crowd the cache."""
    starts = np.frombuffer(packed_starts, np.uint32).reshape(orientations, -1).copy()
    window = starts.shape[1] - 3
    shapes = aligned(orientations * (2 * window + 2) * _SHAPE * LANES)
    taps = np.zeros((orientations, window * window), np.uint32)
    _describe(np.ones(LANES, np.float32), taps, starts, shapes)
    return shapes[::LANES].copy()


@inlined
def _line_sum(cells: Array, taps: Array, first: int, end: int) -> Vector:
    simd.keep_loops_rolled()
    total = splat(0.0)
    for tap in range(first, end):
        total += load(cells, taps[tap])
    return total


@kernel
def _describe(seen: Array, taps: Array, starts: Array, shapes: Array) -> None:
    """Write the hypotheses' shapes for a window of 1s and 0s.

    After each orientation's come the numbers of aliasings, off-centre and central, that no
    observed pixel tells from the flat window.
    """
    simd.keep_loops_rolled()
    window, to = starts.shape[1] - 3, 0
    inverse_count = 1.0 / maximum(_line_sum(seen, taps[0], starts[0, 0], starts[0, -1]), 1.0)
    for orientation in range(starts.shape[0]):
        line_taps, start = taps[orientation], starts[orientation]
        blind_off_centre, blind_central, line = splat(0.0), splat(0.0), splat(0.0)
        before = _line_sum(seen, line_taps, start[0], start[1])
        for step in range(2 * window + 1):
            if step % 2:
                line = _line_sum(seen, line_taps, start[step // 2 + 1], start[step // 2 + 2])
            else:
                before, line = before + line, splat(0.0)
            mass = before + 0.5 * line
            variance = before + 0.25 * line - mass * mass * inverse_count
            blind = where(variance < 0.05, 1.0, 0.0)
            inverse_norm = (1.0 - blind) / simd.sqrt(maximum(variance, 0.05))
            central = abs(step - window) <= 1
            aliasings = (1 if step % 2 or step == 0 or step == 2 * window else 2) - central
            store(shapes, (to + _MEAN) * LANES, mass * inverse_count)
            store(shapes, (to + _INVERSE_NORM) * LANES, inverse_norm)
            store(shapes, (to + _OFF_CENTRE) * LANES, inverse_norm * aliasings)
            blind_off_centre += blind * aliasings
            blind_central += blind * central
            to += _SHAPE
        store(shapes, to * LANES, blind_off_centre)
        store(shapes, (to + 1) * LANES, blind_central)
        to += _SHAPE


@inlined
def _shape(shapes: Array, index: int, complete: bool) -> Vector:
    return simd.load_splat(shapes, index) if complete else load(shapes, index * LANES)


@inlined
def _correlate(
    cells: Array, taps: Array, starts: Array, total: Vector, shapes: Array, complete: bool,
    squares: Array,
) -> Vector:  # fmt: skip
    """Write t² for each hypothesis, and return the largest."""
    simd.keep_loops_rolled()
    best, to, shape = splat(0.0), 0, 0
    for orientation in range(starts.shape[0]):
        line_taps, start = taps[orientation], starts[orientation]
        running, half = _line_sum(cells, line_taps, start[0], start[1]), splat(0.0)
        for step in range(2 * start.size - 5):
            if step & 1:
                line = np.uint64(step >> 1)
                half = 0.5 * _line_sum(cells, line_taps, start[1:][line], start[2:][line])
            running += half
            t = running - _shape(shapes, shape + _MEAN, complete) * total
            t *= _shape(shapes, shape + _INVERSE_NORM, complete)
            store(squares, to, t * t)
            best, to, shape = maximum(t * t, best), to + LANES, shape + _SHAPE
        shape += _SHAPE
    return best


@kernel
def _scan(
    samples: Array, seen: Array, clear: tuple[int, int, int, int], taps: Array, starts: Array,
    odds: Array, odds_step: int, noise: Array, log_levels: float, complete_shapes: Array,
    scratch: tuple[Array, ...], log_scale: Array, relative: Array,
) -> None:  # fmt: skip
    simd.keep_loops_rolled()
    results, labels, height, width = relative.shape
    window, stride, per_result = starts.shape[1] - 3, samples.shape[1], noise.shape[1] // results
    log_spread, sharpness, gain, share = noise[0], noise[1], noise[2], noise[3]
    partial_shapes, cells, squares, sums = scratch
    steps = 2 * window + 1
    for y in range(height):
        for x in range(0, width, LANES):
            corner, to, left = y * stride + x, y * width + x, width - x
            complete = clear[0] <= y < clear[1] and clear[2] <= x <= clear[3] - LANES
            count = splat(window * window)
            if not complete:
                for cell in range(window * window):
                    store(
                        cells,
                        cell * LANES,
                        load(seen, corner + cell // window * stride + cell % window),
                    )
                _describe(cells, taps, starts, partial_shapes)
                count = maximum(_line_sum(cells, taps[0], starts[0, 0], starts[0, -1]), 1.0)
            shapes = complete_shapes if complete else partial_shapes
            # An aligned copy of the window is quicker to read, and taking the centre away keeps
            # the squares small.
            centre = load(samples, corner + window // 2 * (stride + 1))
            total, scatter = splat(0.0), splat(0.0)
            for row in range(window):
                row_scatter = splat(0.0)
                for column in range(window):
                    value = load(samples, corner + row * stride + column) - centre
                    if not complete:
                        value *= load(seen, corner + row * stride + column)
                    store(cells, (row * window + column) * LANES, value)
                    total += value
                    row_scatter += value * value
                scatter += row_scatter
            best = _correlate(cells, taps, starts, total, shapes, complete, squares)
            residual = maximum(scatter - total * total / count - best, 0.0)
            # An unobserved pixel has density 1/levels, as it has in any other model.
            freedom = count - 1.0
            constant = (freedom - window * window) * log_levels - 0.5 * simd.log(count)

            for result in range(results):
                members, top = range(result * per_result, (result + 1) * per_result), splat(-1e38)
                for level in members:
                    fit = constant - freedom * log_spread[level] - residual * sharpness[level]
                    top = maximum(fit, top)
                for label in range(labels):
                    store(sums, label * LANES, splat(2.0**-110))
                for level in members:
                    fit = constant - freedom * log_spread[level] - residual * sharpness[level]
                    matters = fit - top > _NEGLIGIBLE
                    if not simd.any_of(matters):
                        continue
                    weight = where(matters, simd.exp(fit - top), 0.0) * share[level]
                    rate = sharpness[level] * np.float32(simd.LOG2_E)
                    flat = simd.exp2((0.0 - best) * rate)
                    none, none_total = flat, splat(1.0)
                    for label in range(1, labels):
                        first, shape = (label - 1) * steps, (label - 1) * (steps + 1) * _SHAPE
                        off_centre, central = splat(0.0), splat(0.0)
                        for step in range(steps):
                            fit = simd.exp2((load(squares, (first + step) * LANES) - best) * rate)
                            off_centre += fit * _shape(shapes, shape + _OFF_CENTRE, complete)
                            if abs(step - window) <= 1:
                                central += fit * _shape(shapes, shape + _INVERSE_NORM, complete)
                            shape += _SHAPE
                        off_centre = off_centre * gain[level] + flat * _shape(
                            shapes, shape, complete
                        )
                        central = central * gain[level] + flat * _shape(shapes, shape + 1, complete)
                        so_far = load(sums, label * LANES)
                        store(sums, label * LANES, so_far + weight * (central * (1 / 3)))
                        at = (label - 1) * odds.shape[1] + to * odds_step
                        line_odds = simd.load_first(odds, at, left)
                        none += line_odds * off_centre * (1 / 3)
                        none_total += line_odds * (window - 1)
                    store(sums, 0, load(sums, 0) + weight * (none / none_total))
                simd.store_first(log_scale, result * height * width + to, top, left)
                for label in range(labels):
                    plane = (result * labels + label) * height * width
                    simd.store_first(relative, plane + to, load(sums, label * LANES), left)
