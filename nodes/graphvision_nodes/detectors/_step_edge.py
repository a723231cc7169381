"""The kernel of `step_edge`.

A hypothesis splits the window into a share u and a share 1 − u of each pixel. Each orientation
has one between every two lines and one halfway through each line, so all their correlations come
from one running sum of line sums. With v = Σ(u − ū)² and t the correlation with (u − ū)/√v,
a hypothesis is likelier than the flat window by √(2π)σ/(levels·√v) · exp(t²/2σ²).
"""

import math

import numpy as np

from graphvision import Array
from graphvision_nodes._compiled import inlined, kernel
from graphvision_nodes._compiled.planes import aligned, as_planes, padded
from graphvision_nodes._compiled.simd import (
    LANES,
    LOG2_E,
    Vector,
    exp2,
    load,
    load_first,
    log,
    maximum,
    splat,
    sqrt,
    store,
    store_first,
    where,
)

# What depends only on which pixels are observed, for each hypothesis: ū, 1/√v, and 1/√v times
# the number of off-centre aliasings that it stands for.
_MEAN, _INVERSE_NORM, _OFF_CENTRE = 0, LANES, 2 * LANES
_SHAPE = 3 * LANES


def likelihoods(
    grey: Array, dy: Array, dx: Array, starts: Array, odds: Array, sigmas: Array, log_levels: float
) -> tuple[Array, Array]:
    """Log scales (sigmas, H, W) and relative likelihoods (sigmas, labels, H, W)."""
    orientations, window = starts.shape[0], starts.shape[1] - 3
    samples, seen, complete = padded(grey, window // 2)
    log_scale = np.empty((len(sigmas), *grey.shape), np.float32)
    relative = np.empty((len(sigmas), orientations + 1, *grey.shape), np.float32)
    hypotheses = orientations * (2 * window + 1)
    _scan(
        samples,
        seen,
        complete,
        dy * samples.shape[1] + dx,
        starts,
        *as_planes(odds),
        sigmas,
        log_levels,
        aligned((2 * hypotheses + 4 * orientations) * _SHAPE),
        aligned(hypotheses * LANES),
        log_scale,
        relative,
    )
    return log_scale, relative


@inlined
def _line_sum(plane: Array, at: int, taps: Array, first: int, end: int) -> Vector:
    total = splat(0.0)
    for tap in range(first, end):
        total += load(plane, at + taps[tap])
    return total


@inlined
def _describe(seen: Array, at: int, taps: Array, starts: Array, shapes: Array, to: int) -> Vector:
    """Write the hypotheses' shapes for the pixels observed around `at`; return their number.

    After each orientation's hypotheses come the aliasings, off-centre and central, that no
    observed pixel tells from the flat window.
    """
    window = starts.shape[1] - 3
    count = _line_sum(seen, at, taps[0], 0, window * window)
    inverse_count = 1.0 / maximum(count, 1.0)
    for orientation in range(starts.shape[0]):
        line_taps, start = taps[orientation], starts[orientation]
        blind_off_centre, blind_central, line = splat(0.0), splat(0.0), splat(0.0)
        before = _line_sum(seen, at, line_taps, 0, start[1])
        for step in range(2 * window + 1):
            if step % 2:
                line = _line_sum(seen, at, line_taps, start[step // 2 + 1], start[step // 2 + 2])
            else:
                before, line = before + line, splat(0.0)
            mass = before + 0.5 * line
            variance = before + 0.25 * line - mass * mass * inverse_count
            blind = where(variance < 0.05, 1.0, 0.0)
            inverse_norm = (1.0 - blind) / sqrt(maximum(variance, 0.05))
            central = abs(step - window) <= 1
            aliasings = (1 if step % 2 or step in (0, 2 * window) else 2) - central
            store(shapes, to + _MEAN, mass * inverse_count)
            store(shapes, to + _INVERSE_NORM, inverse_norm)
            store(shapes, to + _OFF_CENTRE, inverse_norm * aliasings)
            blind_off_centre += blind * aliasings
            blind_central += blind * central
            to += _SHAPE
        store(shapes, to, blind_off_centre)
        store(shapes, to + LANES, blind_central)
        to += _SHAPE
    return count


@inlined
def _correlate(
    samples: Array, at: int, taps: Array, starts: Array, total: Vector, shapes: Array, shape: int,
    squares: Array,
) -> Vector:  # fmt: skip
    """Write t² for each hypothesis, and return the largest."""
    best, to = splat(0.0), 0
    for orientation in range(starts.shape[0]):
        line_taps, start = taps[orientation], starts[orientation]
        running = _line_sum(samples, at, line_taps, 0, start[1])
        for line in range(1, start.size - 1):
            last = line == start.size - 2
            half = 0.5 * _line_sum(samples, at, line_taps, start[line], start[line + (not last)])
            for _ in range(2 - last):
                t = running - load(shapes, shape + _MEAN) * total
                t *= load(shapes, shape + _INVERSE_NORM)
                store(squares, to, t * t)
                best = maximum(t * t, best)
                running, to, shape = running + half, to + LANES, shape + _SHAPE
        shape += _SHAPE
    return best


@kernel
def _scan(
    samples: Array, seen: Array, complete: bool, taps: Array, starts: Array, odds: Array,
    odds_step: int, sigmas: Array, log_levels: float, shapes: Array, squares: Array,
    log_scale: Array, relative: Array,
) -> None:  # fmt: skip
    _, height, width = log_scale.shape
    orientations, window = starts.shape[0], starts.shape[1] - 3
    radius, plane, pixels = window // 2, height * width, taps[0]
    irregular = shapes.size // 2 // LANES * LANES  # the first half describes a complete window
    described = False
    for y in range(height):
        for x in range(0, width, LANES):
            at, to, left = (y + radius) * samples.shape[1] + x + radius, y * width + x, width - x
            inside = (
                complete and radius <= y < height - radius and radius <= x <= width - radius - LANES
            )
            first_shape = 0 if inside else irregular
            count = splat(window * window)
            if not (inside and described):
                count = _describe(seen, at, taps, starts, shapes, first_shape)
                described |= inside
            total = _line_sum(samples, at, pixels, 0, pixels.size)
            mean, scatter = total / maximum(count, 1.0), splat(0.0)
            for tap in pixels:
                deviation = load(samples, at + tap) - mean
                if not inside:
                    deviation *= load(seen, at + tap)
                scatter += deviation * deviation
            best = _correlate(samples, at, taps, starts, total, shapes, first_shape, squares)
            # An unobserved pixel has density 1/levels, as it has in any other model.
            freedom = maximum(count - 1.0, 0.0)
            constant = (freedom - window * window) * log_levels - 0.5 * log(maximum(count, 1.0))
            residual = maximum(scatter - best, 0.0)

            for level in range(sigmas.size):
                spread = math.sqrt(2 * math.pi) * sigmas[level]
                sharpness = 0.5 / sigmas[level] ** 2
                evidence = constant - freedom * math.log(spread) - residual * sharpness
                store_first(log_scale, level * plane + to, evidence, left)

                gain, rate = spread / math.exp(log_levels), splat(sharpness * LOG2_E)
                flat = exp2((0.0 - best) * rate)
                none, none_weight = flat, splat(1.0)
                label = level * (orientations + 1) * plane + to
                shape, square = first_shape, 0
                for orientation in range(orientations):
                    central, off_centre = splat(0.0), splat(0.0)
                    for step in range(2 * window + 1):
                        fit = exp2((load(squares, square) - best) * rate)
                        off_centre += fit * load(shapes, shape + _OFF_CENTRE)
                        if abs(step - window) <= 1:
                            central += fit * load(shapes, shape + _INVERSE_NORM)
                        shape, square = shape + _SHAPE, square + LANES
                    off_centre = off_centre * gain + flat * load(shapes, shape)
                    central = central * gain + flat * load(shapes, shape + LANES)
                    shape += _SHAPE
                    store_first(
                        relative, label + (orientation + 1) * plane, central * (1 / 3), left
                    )
                    line_odds = load_first(odds, orientation * odds.shape[1] + to * odds_step, left)
                    none += line_odds * off_centre * (1 / 3)
                    none_weight += line_odds * (window - 1)
                store_first(relative, label, none / none_weight, left)
