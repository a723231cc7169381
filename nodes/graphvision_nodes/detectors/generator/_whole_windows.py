"""The kernel of the likelihood generator, for windows that are observed throughout.

Scratch arrays hold one vector, a run of pixels, for each sample, filter or hypothesis.
"""

import math
from collections.abc import Iterator

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.detectors.generator._partial_windows import dot, mix, partial_windows
from graphvision_nodes.detectors.generator.filter_bank import Bases, Filters
from graphvision_nodes.detectors.generator.mirrors import GROUP, Mirrored
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import aligned, clear_of_frame, padded
from graphvision_nodes.ops.simd import (
    LANES,
    Vector,
    load,
    load_first,
    load_splat,
    maximum,
    splat,
    store,
)


def likelihoods(grey: Array, tile: Region, bases: Bases, filters: Filters) -> tuple[Array, Array]:
    """The log scale (H, W) and the relative likelihoods (labels, H, W)."""
    pixels, (height, width) = bases.functions.shape[1], grey.shape
    window = math.isqrt(pixels)
    samples, seen, complete = padded(grey, window // 2)
    taps = (np.arange(window)[:, None] * samples.shape[1] + np.arange(window)).ravel()
    log_scale = np.empty(grey.shape, np.float32)
    relative = np.empty((len(bases.label_starts) - 1, height, width), np.float32)
    longest, slots = pixels + bases.common + GROUP, 4 * (len(filters.offsets) + GROUP)
    scratch = (
        aligned(longest * LANES), aligned(longest * LANES), aligned(slots * LANES),
        aligned(len(bases.starts) * LANES),
    )  # fmt: skip
    for bounds, correlations in _parts(samples, tile, window, filters):
        _scan(samples, taps, bounds, correlations, bases, filters, *scratch, log_scale, relative)

    top, bottom, left, right = (max(limit, 0) for limit in clear_of_frame(tile, window // 2))
    partial = np.ones(grey.shape, bool)
    partial[top:bottom, left:right] = False
    if not complete:
        from scipy.ndimage import maximum_filter

        missing = np.isnan(grey)
        blind = ~maximum_filter(~missing, window, mode="constant")
        log_scale[blind], relative[:, blind] = -pixels * bases.log_levels, 1
        partial = (partial | maximum_filter(missing, window, mode="constant")) & ~blind
    y, x = np.nonzero(partial)
    corners = y * samples.shape[1] + x
    log_scale[y, x], relative[:, y, x] = partial_windows(samples, seen, taps, corners, bases)
    return log_scale, relative


def _parts(
    samples: Array, tile: Region, window: int, filters: Filters
) -> Iterator[tuple[tuple[int, int, int, int], Array]]:
    """Parts of the tile, with any correlations by FFT. Blocks lie on the whole image's grid."""
    if not filters.spectra.size:
        yield (0, tile.height, 0, tile.width), np.zeros((0, 0, 0), np.float32)
        return
    from scipy import fft

    block = filters.spectra.shape[1]
    step = block - window + 1
    for y in range(-(tile.top % step), tile.height, step):
        for x in range(-(tile.left % step), tile.width, step):
            top, left = max(y, 0), max(x, 0)
            part = samples[top : y + block, left : x + block]
            spectrum = fft.rfft2(np.pad(part, ((top - y, 0), (left - x, 0))), (block, block))
            bottom, right = min(y + step, tile.height), min(x + step, tile.width)
            correlations = np.empty((len(filters.spectra), bottom - top, right - left), np.float32)
            for plane, response in zip(correlations, filters.spectra, strict=True):
                whole = fft.irfft2(spectrum * response, overwrite_x=True)
                plane[:] = whole[top - y : bottom - y, left - x : right - x]
            yield (top, bottom, left, right), correlations


@inlined
def _correlate(
    filters: Array, group: int, values: Array, first: int, end: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """A group of filters' correlations with the values from `first` to `end`."""
    a, b, c, d = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
    for i in range(first, end):
        value, at = load(values, i * LANES), (group * filters.shape[1] + i) * GROUP
        a += value * load_splat(filters, at)
        b += value * load_splat(filters, at + 1)
        c += value * load_splat(filters, at + 2)
        d += value * load_splat(filters, at + 3)
    return a, b, c, d


@inlined
def _store_mirrors(responses: Array, row: int, a: Vector, b: Vector, c: Vector, d: Vector) -> None:
    at = 4 * row * LANES
    store(responses, at, (a + b) + (c + d))
    store(responses, at + LANES, (a - b) + (c - d))
    store(responses, at + 2 * LANES, (a + b) - (c + d))
    store(responses, at + 3 * LANES, (a - b) - (c - d))


@inlined
def _respond(own: Mirrored, residual: Array, parts: Array, responses: Array) -> None:
    sources, factors, filters = own.sources, own.factors, own.filters
    for i in range(len(sources)):
        total = splat(0.0)
        for k in range(4):
            total += load(residual, sources[i, k] * LANES) * load_splat(factors, 4 * i + k)
        store(parts, i * LANES, total)
    second, third, fourth, end = own.starts[1], own.starts[2], own.starts[3], own.starts[4]
    for group in range(len(filters)):
        a = _correlate(filters, group, parts, 0, second)
        b = _correlate(filters, group, parts, second, third)
        c = _correlate(filters, group, parts, third, fourth)
        d = _correlate(filters, group, parts, fourth, end)
        _store_mirrors(responses, GROUP * group, a[0], b[0], c[0], d[0])
        _store_mirrors(responses, GROUP * group + 1, a[1], b[1], c[1], d[1])
        _store_mirrors(responses, GROUP * group + 2, a[2], b[2], c[2], d[2])
        _store_mirrors(responses, GROUP * group + 3, a[3], b[3], c[3], d[3])


@inlined
def _explain(responses: Array, filters: Filters, starts: Array, explained: Array) -> Vector:
    """Write the scatter that each hypothesis explains, and return the most."""
    slots, offsets, most, f = filters.own.slots, filters.offsets, splat(0.0), np.uint64(0)
    for h in range(starts.size - 1):
        total, end = splat(0.0), np.uint64(starts[h + 1] - starts[0])
        while f < end:  # unsigned, which spares the check for a negative index
            t = load(responses, slots[f] * LANES) + load_splat(offsets, f)
            total, f = total + t * t, f + np.uint64(1)
        store(explained, h * LANES, total)
        most = maximum(total, most)
    return most


@kernel
def _scan(
    samples: Array, taps: Array, bounds: tuple[int, int, int, int], correlations: Array,
    bases: Bases, filters: Filters, residual: Array, parts: Array, responses: Array,
    explained: Array, log_scale: Array, relative: Array,
) -> None:  # fmt: skip
    top, bottom, left, right = bounds
    pixels, common, starts, shared = taps.size, bases.common, bases.starts, filters.common
    size, unit = pixels + common, np.float32(1 / bases.sigma)
    window = parts if filters.whitening.size else residual
    for y in range(top, bottom):
        for x in range(left, right, LANES):
            for i in range(pixels):
                store(window, i * LANES, load(samples, y * samples.shape[1] + x + taps[i]) * unit)
            for group in range(len(filters.whitening)):
                for i, total in enumerate(_correlate(filters.whitening, group, window, 0, pixels)):
                    store(residual, (group * GROUP + i) * LANES, total)
            for i in range(pixels, size):
                store(residual, i * LANES, splat(0.0))
            # Subtracting the common fit first keeps float32 accurate under any offset.
            for row in range(0, common * size, size):
                t = splat(0.0)
                for i in range(size):
                    t += load(residual, i * LANES) * load_splat(shared, row + i)
                for i in range(size):
                    rest = load(residual, i * LANES) - t * load_splat(shared, row + i)
                    store(residual, i * LANES, rest)
            if not correlations.size:
                _respond(filters.own, residual, parts, responses)
            for f in range(len(correlations)):
                at = (f * (bottom - top) + y - top) * (right - left) + x - left
                store(responses, f * LANES, load_first(correlations, at, right - x))
            most = _explain(responses, filters, starts, explained)
            scatter, freedom = dot(residual, 0, residual, 0, size), splat(max(pixels - common, 1))
            mix(
                filters.constants, True, explained, most, bases, splat(filters.base), scatter,
                freedom, log_scale, relative, y * log_scale.shape[1] + x, right - x,
            )  # fmt: skip
