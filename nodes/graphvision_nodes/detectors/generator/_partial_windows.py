"""The likelihood generator's kernel for windows with unobserved pixels.

Each window lacks different pixels, so each lane repeats the work that `filter_bank.separate` does
once for all complete windows. Indices into scratch arrays count vectors.
"""

import math

import numpy as np

from graphvision import Array
from graphvision_nodes.detectors.generator._misfit import log_inflation, variance_inflation
from graphvision_nodes.detectors.generator.filter_bank import Bases
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import aligned
from graphvision_nodes.ops.simd import (
    LANES,
    LOG2_E,
    OCTAVE,
    Vector,
    close_exp2_of_bits,
    load,
    load_splat,
    log,
    maximum,
    splat,
    sqrt,
    store,
    store_first,
)


def partial_windows(
    samples: Array, seen: Array, taps: Array, corners: Array, bases: Bases
) -> tuple[Array, Array]:
    """Log scales (1, windows) and relative likelihoods, for windows given by their first pixel."""
    depth = bases.common + int(np.diff(bases.starts).max())
    log_scale = np.empty((1, len(corners)), np.float32)
    relative = np.empty((len(bases.label_starts) - 1, len(corners)), np.float32)
    scratch = (
        aligned(taps.size * LANES),
        aligned(bases.correlation.size * LANES),
        aligned((depth + 1) * (taps.size + depth) * LANES),
        aligned(len(bases.starts) * LANES),
        aligned(len(bases.starts) * LANES),
    )
    _scan(samples.ravel(), seen.ravel(), taps, corners, bases, depth, *scratch, log_scale, relative)
    return log_scale, relative


@inlined
def dot(first: Array, i: int, second: Array, j: int, count: int) -> Vector:
    """Two sums in turn, so that neither waits for the other's last addition."""
    even = odd = splat(0.0)
    for k in range(1, count, 2):
        even += load(first, (i + k - 1) * LANES) * load(second, (j + k - 1) * LANES)
        odd += load(first, (i + k) * LANES) * load(second, (j + k) * LANES)
    if count % 2:
        even += load(first, (i + count - 1) * LANES) * load(second, (j + count - 1) * LANES)
    return even + odd


@inlined
def _gain(constants: Array, complete: bool, explained: Array, h: int, rate: Vector) -> Vector:
    constant = load_splat(constants, h) if complete else load(constants, h * LANES)
    return constant + load(explained, h * LANES) * rate


@inlined
def mix(
    constants: Array, complete: bool, explained: Array, most: Vector, bases: Bases, base: Vector,
    scatter: Vector, freedom: Vector, log_scale: Array, relative: Array, at: int, count: int,
) -> None:  # fmt: skip
    """Sum each label's hypotheses.

    `constants` holds each one's log prior factor: a number if the windows are `complete`, and
    otherwise a vector. `explained` holds the scatter that each explains, and `most` the greatest.
    `base` is the log density of a window that the common functions fit exactly.
    """
    label_starts = bases.label_starts
    inflation = variance_inflation((scatter - most) / freedom, most / freedom, bases.template_error)
    rate = 0.5 / inflation
    levels = math.exp(bases.log_levels) / bases.sigma
    base -= scatter * rate + 0.5 * freedom * log_inflation(inflation, most / freedom, levels)
    best = splat(-np.inf)
    for h in range(label_starts[-1]):
        best = maximum(_gain(constants, complete, explained, h, rate), best)
    store_first(log_scale, at, base + best, count)
    for label in range(len(relative)):
        total = splat(0.0)
        for h in range(label_starts[label], label_starts[label + 1]):
            lag = _gain(constants, complete, explained, h, rate) - best
            total += close_exp2_of_bits(lag * (LOG2_E * OCTAVE) + 127 * OCTAVE)
        store_first(relative, label * log_scale.size + at, total, count)


@inlined
def _substitute(factor: Array, pixels: int, rows: Array, at: int, count: int) -> None:
    """Solve with the first `count` rows of a Cholesky factor that holds its diagonal inverted."""
    for i in range(count):
        rest = load(rows, (at + i) * LANES) - dot(factor, i * pixels, rows, at, i)
        store(rows, (at + i) * LANES, rest * load(factor, (i * pixels + i) * LANES))


@inlined
def _factorise(correlation: Array, observed: Array, factor: Array) -> Vector:
    """Cholesky's factor of the observed pixels' correlation. Returns its log determinant."""
    pixels, total = len(correlation), splat(0.0)
    for i in range(pixels):
        row, here = i * pixels, load(observed, i * LANES)
        for j in range(i):
            store(factor, (row + j) * LANES, here * load(observed, j * LANES) * correlation[i, j])
        _substitute(factor, pixels, factor, row, i)
        square = 1.0 + here * (correlation[i, i] - 1) - dot(factor, row, factor, row, i)
        store(factor, (row + i) * LANES, 1.0 / sqrt(square))
        total += 0.5 * log(square)
    return total


@inlined
def _subtract(rows: Array, at: int, times: Vector, other: int, count: int) -> None:
    for i in range(count):
        rest = load(rows, (at + i) * LANES) - times * load(rows, (other + i) * LANES)
        store(rows, (at + i) * LANES, rest)


@inlined
def _orthonormalise(
    bases: Bases, f: int, place: int, observed: Array, factor: Array, rows: Array, size: int
) -> Vector:
    """Put function `f` in the row after the `place` earlier ones. Returns log √(least / d)."""
    pixels, at = bases.functions.shape[1], (place + 1) * size
    for i in range(pixels):
        store(rows, (at + i) * LANES, load(observed, i * LANES) * bases.functions[f, i])
    _substitute(factor, pixels, rows, at, len(bases.correlation))
    for i in range(pixels, size):
        store(rows, (at + i) * LANES, splat(bases.stiffness[f] if i == pixels + place else 0.0))
    for earlier in range(size, at, size):
        _subtract(rows, at, dot(rows, at, rows, earlier, size), earlier, size)
    square = maximum(dot(rows, at, rows, at, size), bases.least[f])
    scale = 1.0 / sqrt(square)
    for i in range(at, at + size):
        store(rows, i * LANES, load(rows, i * LANES) * scale)
    return -0.5 * log(square / bases.least[f])


@kernel
def _scan(
    samples: Array, seen: Array, taps: Array, corners: Array, bases: Bases, depth: int,
    observed: Array, factor: Array, rows: Array, gains: Array, squares: Array, log_scale: Array,
    relative: Array,
) -> None:  # fmt: skip
    pixels, common, starts = taps.size, bases.common, bases.starts
    size = pixels + depth  # the first row holds the samples, and each other a function
    log_spread = math.log(math.sqrt(2 * math.pi) * bases.sigma)
    for first in range(0, corners.size, LANES):
        for lane in range(LANES):
            corner = corners[min(first + lane, corners.size - 1)]
            for i in range(pixels):
                rows[i * LANES + lane] = samples[corner + taps[i]] / bases.sigma
                observed[i * LANES + lane] = seen[corner + taps[i]]
        rows[pixels * LANES : size * LANES] = 0
        count = dot(observed, 0, observed, 0, pixels)
        base = (count - pixels) * bases.log_levels - count * log_spread
        base -= _factorise(bases.correlation, observed, factor)
        _substitute(factor, pixels, rows, 0, len(bases.correlation))
        scatter = most = splat(0.0)
        for h in range(-1, starts.size - 1):  # the common functions come first
            gain = splat(bases.log_weights[h] if h >= 0 else 0.0)
            begin, explained = starts[h] if h >= 0 else 0, splat(0.0)
            for f in range(begin, starts[h + 1]):
                place = f - begin + (common if h >= 0 else 0)
                gain += _orthonormalise(bases, f, place, observed, factor, rows, size)
                store(rows, (pixels + place) * LANES, splat(bases.targets[f]))
                t = dot(rows, (place + 1) * size, rows, 0, pixels + place + 1)
                if h >= 0:
                    gain, explained = gain - 0.5 * bases.targets[f] ** 2, explained + t * t
                else:
                    _subtract(rows, 0, t, (place + 1) * size, size)
            if h >= 0:
                store(gains, h * LANES, gain)
                store(squares, h * LANES, explained)
                most = maximum(explained, most)
            else:
                base, scatter = base + gain, dot(rows, 0, rows, 0, pixels + common)
        freedom = maximum(count - common, 1.0)
        mix(
            gains, False, squares, most, bases, base, scatter, freedom, log_scale, relative, first,
            corners.size - first,
        )  # fmt: skip
