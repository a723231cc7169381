"""Dense registration of two frames, from coarse to fine."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from graphvision import Array, Image, InputError, Region, node, parallel_map
from graphvision_nodes.detectors.motion.matching import (
    BLUR,
    PIXELS_PER_SAMPLE,
    FramePair,
    neighbour_steps,
    shifted,
)
from graphvision_nodes.ops.displacements import Flow
from graphvision_nodes.preprocess.spectrum import quantile

_COARSEST = 24  # the least side of a level of the pyramid
_BLOCK, _MARGIN = 256, 16
_POSITION_ERROR = 0.4  # pixels by which even the right displacement may be off
_LEAST_VARIANCE = 1e-3  # of a difference at full size, for frames that are equal
_SEARCH_RADII = (0, 1, 3)  # at full size, at half size, and above
_REFINEMENTS = 3, 2  # at full size, and above
_NEIGHBOUR = 7  # the distance to the neighbours whose displacements a pixel tries
_WINDOW = 3.5  # the standard deviation of the window in which it tries them
_SAMPLES = 4 * math.pi * _WINDOW**2 / PIXELS_PER_SAMPLE
_MOST_VARIANCE = 25.0  # the variance of a displacement where there is no texture
_JUMP = 3.0  # the cost in nats of a whole-pixel jump, plus 1 for each pixel of its length
_POOL_RADIUS, _POOL_TOLERANCE, _POOL_STIFFNESS = 10, 1.0, 0.2
# Shadows and reflections change slowly across the picture, so the refinement takes a share of the
# local mean off both frames: at full size, and above. What remains has less noise.
_LIGHTING, _LIGHTING_SCALE = (0.9, 0.75), 1.2
_CLEAR = 2.0, 5.0  # the scene's spread, in its noise, over which lighting comes to matter more
_OUTLYING = 12.0, 6.0  # the squared difference, in its variances, at which a pixel counts half


def _zero_for_nan(array: Array) -> Array:
    np.copyto(array, 0, where=np.isnan(array))
    return array


def _blurred(plane: Array, sigma: float) -> Array:
    from graphvision_nodes.ops.gaps import observed_gaussian

    return observed_gaussian(plane, [sigma] * 2)[0]


def _pyramid(image: Image) -> list[Array]:
    levels = [_blurred(image.grey(), BLUR)]
    while min(levels[-1].shape) >= 2 * _COARSEST:
        smooth = _blurred(levels[-1], BLUR * math.sqrt(3))
        levels.append(smooth[::2, ::2].copy())
    return levels


def _global_shift(first: Array, second: Array) -> Array:
    """The whole-pixel (dx, dy) of best normalised correlation, up to a third of each side."""
    size = [2 * side for side in first.shape]

    def spectra(frame: Array) -> Array:
        seen = np.isfinite(frame)
        centred = np.where(seen, frame - frame[seen].sum() / max(seen.sum(), 1), 0).astype(float)
        return np.fft.rfft2([seen, centred, centred**2], size)

    a, b = spectra(first).conj(), spectra(second)
    products = a[[0, 1, 0, 2, 0, 1]] * b[[0, 0, 1, 0, 2, 1]]
    count, sum_a, sum_b, square_a, square_b, cross = np.fft.irfft2(products, size)
    count = count.clip(1)
    power = (square_a - sum_a**2 / count) * (square_b - sum_b**2 / count)
    correlation = (cross - sum_a * sum_b / count) / np.sqrt(power.clip(0) + 1e-9)
    dy, dx = np.meshgrid(*(np.fft.fftfreq(side, 1 / side) for side in size), indexing="ij")
    reach = np.maximum(abs(dx) / first.shape[1], abs(dy) / first.shape[0])
    best = np.where(reach <= 1 / 3, correlation - 0.3 * reach, -np.inf).argmax()
    return np.array([dx.flat[best], dy.flat[best]], np.float32)


def _match_exposure(first: Array, seen: Array) -> tuple[Array, float]:
    """`first` with a smooth gain and offset fitted to `seen`, and the residual variance."""
    from graphvision_nodes.ops.filters import doubled, gaussian, halved

    a, b = first[::2, ::2], seen[::2, ::2]
    if not (known := np.isfinite(a + b)).any():
        return first, 0.0
    centre_a, centre_b = a[known].mean(), b[known].mean()
    a, b = np.where(known, a - centre_a, 0), np.where(known, b - centre_b, 0)
    weight = known.astype(np.float32)
    for _ in range(2):  # the second round discounts what the first left unexplained
        sums = halved(np.stack([weight, weight * a, weight * b, weight * a * a, weight * b * b]), 2)
        whole = sums.mean((1, 2), keepdims=True)
        sums = gaussian(sums, 6.0, 2) + 0.01 * whole
        mean_a, mean_b, power_a, power_b = sums[1:] / sums[0]
        spread_a, spread_b = (power_a - mean_a**2).clip(0), (power_b - mean_b**2).clip(0)
        gain = np.sqrt((spread_b + spread_b.mean() + 1e-9) / (spread_a + spread_a.mean() + 1e-9))
        gain, offset = doubled(np.stack([gain, mean_b - gain * mean_a]), a.shape)
        squares = np.where(known, b - gain * a - offset, 0) ** 2
        local = gaussian(np.stack([squares, known]), 1.5, 2)[:, ::2, ::2][:, known[::2, ::2]]
        # Most windows match, so a low quantile of their misfit measures the noise.
        variance = quantile(local[0] / local[1], 0.3) / 0.75 if local.size else 0.0
        weight = known / (1 + squares / np.float32(4 * variance + 1e-9))
    gain, offset = doubled(np.stack([gain, offset + centre_b]), first.shape)
    return gain * (first - centre_a) + offset, variance


def _pair(first: Array, second: Array, flow: Array, level: int) -> FramePair:
    """One level's frames, matched in exposure under `flow`."""
    from graphvision_nodes.detectors.motion._matching import framed, warped
    from graphvision_nodes.ops.filters import gaussian, gradient

    second = framed(second)
    expected, noise = _match_exposure(first, warped(second, Region.whole(first.shape), *flow)[0])
    slope_y, slope_x = gradient(expected)
    variance = gaussian(_zero_for_nan(slope_x * slope_x + slope_y * slope_y), 1.0)
    variance *= _POSITION_ERROR**2 / 2
    variance += max(noise, _LEAST_VARIANCE / 4**level)
    appearance = _zero_for_nan(_blurred(expected, 2.0))
    sparse = appearance[::4, ::4]
    appearance /= abs(np.r_[np.diff(sparse.T).ravel(), np.diff(sparse).ravel(), 0.01]).mean()
    return FramePair(expected, 1 / variance, appearance, second, Flow(*flow), variance)


def _best_nearby(pair: FramePair, part: Region, radius: int) -> Array:
    """The best of a pixel's displacement, its neighbours', and whole steps from its own."""
    from graphvision_nodes.detectors.motion._matching import cheapest
    from graphvision_nodes.ops.filters import gaussian

    steps = neighbour_steps([_NEIGHBOUR])
    jumps = np.indices((2 * radius + 1,) * 2, np.float32).reshape(2, -1, 1, 1) - radius
    lengths = np.hypot(*jumps)
    tried = (lengths.ravel() > 0) & (lengths.ravel() < radius + 0.5)
    dx, dy = (
        np.concatenate([shifted(plane, steps), plane + jump[tried]])
        if radius
        else shifted(plane, steps)
        for plane, jump in zip((pair.flow.dx, pair.flow.dy), jumps, strict=True)
    )
    costs = gaussian(pair.costs(part, dx, dy), _WINDOW, 2)
    costs[len(steps) :] += (_JUMP + lengths[tried]) / _SAMPLES
    return cheapest(costs, dx, dy)


def _refined(
    pair: FramePair, part: Region, flow: Array, is_reduced: bool, clearness: float
) -> Array:
    """One step of Lucas and Kanade's method, in windows that stop where the motion changes."""
    from graphvision_nodes.detectors.motion._matching import normal_equations, pooled_flow, warped
    from graphvision_nodes.ops.filters import gaussian, gradient

    seen = warped(pair.second, part, *flow)[0]
    gap = seen - pair.expected
    known = np.isfinite(gap)
    _zero_for_nan(gap)
    terms = np.vstack([_zero_for_nan(gradient(pair.expected + gap / 2)), gap[None]])
    smooth = gaussian(terms, _LIGHTING_SCALE, 2)
    precision = np.where(
        known, pair.precision * np.float32((2 if is_reduced else 4) ** clearness), 0
    )
    equations = normal_equations(
        terms, smooth, clearness * _LIGHTING[is_reduced], precision, _OUTLYING[is_reduced], flow
    )
    equations = gaussian(equations, 0.66, 2)
    return pooled_flow(
        flow, pair.appearance, equations, _POOL_RADIUS, _POOL_TOLERANCE, _POOL_STIFFNESS
    )


def _variance(pair: FramePair, part: Region, flow: Array) -> Array:
    """Each displacement's variance in its least certain direction, from shared texture."""
    from graphvision_nodes.detectors.motion._matching import warped
    from graphvision_nodes.ops.filters import gaussian, gradient

    # The two frames' noise is independent, so it drops out of the products.
    (first_y, first_x), (second_y, second_x) = (
        _zero_for_nan(gradient(gaussian(frame, 1.0)))
        for frame in (pair.expected, warped(pair.second, part, *flow)[0])
    )
    products = [
        first_x * second_x,
        (first_x * second_y + first_y * second_x) / 2,
        first_y * second_y,
    ]
    xx, xy, yy = gaussian(np.stack(products) * pair.precision, _WINDOW, 2)
    least = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy**2)
    return np.asarray(1 / (_SAMPLES * least.clip(0) + 1 / _MOST_VARIANCE))


def _improved(pair: FramePair, radius: int, clearness: float) -> Array:
    """dx, dy and their variance after a search and refinements, block by block on threads."""
    height, width = pair.extent
    result = np.empty((3, height, width), np.float32)

    def improve(core: Region) -> None:
        part = core.grown(_MARGIN)
        cropped = pair.crop(part)
        flow = _best_nearby(cropped, part, radius)
        for _ in range(_REFINEMENTS[radius > 0]):
            flow = _refined(cropped, part, flow, radius > 0, clearness)
        planes = np.stack([*flow, _variance(cropped, part, flow)])
        result[core.index] = planes[core.within(part).index]

    block = min(_BLOCK, max(height / 2, width / 2, _BLOCK / 2))
    rows, columns = (
        list(pairwise(np.linspace(0, side, math.ceil(side / block) + 1, dtype=int).tolist()))
        for side in pair.extent
    )
    blocks = [
        (top, left, bottom - top, right - left) for top, bottom in rows for left, right in columns
    ]
    parallel_map(improve, [Region(*block, height, width) for block in blocks])
    return result


@node(memory=110)
def coarse_to_fine(image: Image, next: Image) -> FramePair:
    """A first estimate of the motion between two frames, from a pyramid.

    The coarsest level gives the drift of the whole scene, up to a third of each side. At each
    level the exposures are matched, each pixel tries the displacements around its own and those of
    its neighbours, and the best is refined to a fraction of a pixel. Where there is no texture, a
    pixel keeps what the coarser level gave it.

    Args:
        image: The first frame, in units of its noise, as from `standardise`.
        next: The second frame. Its gain and offset may differ, and vary slowly over the picture.
    """
    from graphvision_nodes.ops.filters import doubled

    if image.extent != next.extent:
        raise InputError(f"the frames differ in size: {image.extent} and {next.extent}")
    firsts, seconds = parallel_map(_pyramid, [image, next])
    flow = _global_shift(firsts[-1], seconds[-1])[:, None, None] * np.ones(
        firsts[-1].shape, np.float32
    )
    seen = firsts[-1][np.isfinite(firsts[-1])]
    clearness = float(np.interp(seen.std() if seen.size else 0, _CLEAR, (0, 1)))
    while True:
        level = len(firsts) - 1
        pair = _pair(firsts.pop(), seconds.pop(), flow, level)
        result = _improved(pair, _SEARCH_RADII[min(level, 2)], clearness)
        if not firsts:
            return replace(pair, flow=Flow(*result[:2]), variance=result[2])
        flow = doubled(2 * result[:2], firsts[-1].shape)
