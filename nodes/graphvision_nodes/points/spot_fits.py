"""Fitting a Gaussian, or two, to the samples around each peak, in any number of dimensions."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graphvision import (
    Array,
    parallel_map,
)
from graphvision_nodes.preprocess.standardise import Noise

if TYPE_CHECKING:
    from graphvision_nodes.ops.gaussians import Gaussians

FULL_WIDTH = math.sqrt(8 * math.log(2))  # at half the height, of a Gaussian of scale 1
_BATCH = 1024
_WIDER = 1.35  # how much better a scale beyond those stated must match
_WIDEST = 2.1  # times the largest stated scale
_NOISE_ALLOWANCE = 1.2  # times the variance, which is only an estimate
_LEAST_HEIGHT = 2.0  # in standard errors
_SPLIT_GAIN = 30.0  # the χ² that a second Gaussian must explain
_SPLIT_ERROR = 0.02  # the misfit allowed to two true spots, as a share of their height


class NoiseLevel(NamedTuple):
    sigma: float
    noise: Noise | None

    def variance(self, level: Array) -> Array:
        if not (noise := self.noise):
            return np.full_like(level, self.sigma**2)
        return self.sigma**2 * np.maximum(1 + noise.growth * (level - noise.origin), noise.least)


def window_radius(scale: float) -> int:
    return math.ceil(2.6 * scale) + 1


def with_wider(scales: Sequence[float]) -> list[float]:
    """The scales in order, and one more for bright spots that are wider than any model."""
    return [*sorted(scales), 1.6 * max(scales)]


def _ball(radius: int, steps: Array) -> Array:
    axes = len(steps)
    offsets = np.indices((2 * radius + 1,) * axes).reshape(axes, -1).T - radius
    return np.asarray(offsets[np.linalg.norm(offsets * steps, axis=1) < radius + 0.5])


def _centred(windows: Array) -> tuple[Array, Array]:
    """Each window less its mean, with 0 where unobserved; and the means."""
    seen = np.isfinite(windows)
    level = np.where(seen, windows, 0).sum(0) / seen.sum(0).clip(1)
    return np.where(seen, windows - level, 0), level


def matched_heights(windows: Array, points: Array, scale: float) -> tuple[Array, float]:
    """The height of a centred Gaussian on a flat background in each window, and its error."""
    shape = np.exp(-(points**2).sum(1) / (2 * scale**2))
    shape -= shape.mean()
    heights = np.einsum("s,sn->n", shape / (shape @ shape), _centred(windows)[0])
    return heights, float(shape @ shape) ** -0.5


def _scores(windows: Array, matched: Array, noise: NoiseLevel) -> Array:
    """Heights in units of their error, lowered where they leave more than noise unexplained.

    Otherwise a wide Gaussian would match the nucleus around a focus better than a narrow one.
    """
    centred, level = _centred(windows)
    allowed = _NOISE_ALLOWANCE * len(windows) * noise.variance(level)
    misfit = np.einsum("sn,sn->n", centred, centred) - matched**2 - allowed
    return np.asarray(matched * (matched**2 / np.maximum(matched**2 + misfit.clip(0), 1e-30)))


def _rows(fit: "Gaussians", which: int, chosen: Array, peaks: Array, noise: NoiseLevel) -> Array:
    """(peak, standard error, scale, height, ground, *offset), for one Gaussian of some windows."""
    height = fit.height[which]
    # Photon noise is greater on the spot than in the rest of its window.
    growth = noise.variance(fit.ground + height / 2) / noise.variance(fit.ground + height / 8)
    error = np.sqrt(fit.error[which].clip(0) * fit.variance * growth)
    columns = [peaks, error, fit.scale[which], height, fit.ground, *fit.place[which]]
    return np.array(columns)[:, chosen]


def _is_pair(one: "Gaussians", two: "Gaussians", variance: Array, radius: float) -> Array:
    """Whether two separate spots of one kind explain a window, and one does not."""
    gain = (one.variance * one.freedom - two.variance * two.freedom) / variance
    allowed = variance + (_SPLIT_ERROR * abs(two.height).max(0)) ** 2
    excess = (two.variance / allowed - 1) * two.freedom
    # Measured within planes only, since a microscope elongates a spot along z.
    apart = np.linalg.norm((two.place[0] - two.place[1])[-2:], axis=0) / two.scale.mean(0)
    shares = two.height / one.height
    narrower, wider = np.sort(two.scale, 0)
    explains = (gain > _SPLIT_GAIN) & (gain > 8 * excess)
    # A real spot is no exact Gaussian, so a pair that leaves a misfit must show two clear tops.
    is_exact = gain > 30 * (two.variance / variance - 1) * two.freedom
    explains &= is_exact | ((shares.min(0) > 0.5 * shares.max(0)) & (apart > 2.6))
    are_alike = (shares.min(0) > 0.15 * shares.max(0)) & (narrower > 0.6 * wider.clip(1))
    are_inside = (wider < 1.15 * one.scale[0]) & (
        np.linalg.norm(two.place, axis=1) < radius - 1
    ).all(0)
    return np.asarray(explains & are_alike & are_inside & (apart > 1.9))


@lru_cache(16)
def _closeness(packed_points: bytes, axes: int, scale: float) -> Array:
    """Gaussian weights between every other point and each point."""
    from scipy.spatial.distance import cdist

    points = np.frombuffer(packed_points).reshape(-1, axes) / scale
    return np.asarray(np.exp(-cdist(points[::2], points, "sqeuclidean").clip(max=40)), np.float32)


def _fit_group(
    windows: Array, points: Array, scale: float, start: Array, peaks: Array, noise: NoiseLevel
) -> Array:
    """Fits spots of one scale, and returns their `_rows`.

    `start` has each one's height, and then its nearest neighbour's height, scale and offset.
    """
    from graphvision_nodes.ops.gaussians import Gaussians, fit_gaussians

    radius, origin = window_radius(scale), np.zeros((1, points.shape[1], len(peaks)))
    scales = np.full((1, len(peaks)), scale)
    one = fit_gaussians(windows, points, start[:1], scales, origin)
    rows = _rows(one, 0, np.arange(len(peaks)), peaks, noise)
    variance = noise.variance(one.ground + one.height[0] / 4)
    is_crowded = np.linalg.norm(start[3:], axis=0) < radius + start[2]
    is_misfit = (one.variance / variance - 1) * one.freedom > _SPLIT_GAIN / 2
    if not (again := np.flatnonzero(is_crowded | is_misfit)).size:
        return rows
    one, is_crowded = Gaussians(*(each[..., again] for each in one)), is_crowded[again]
    # A hidden second spot starts where the single one leaves the most unexplained.
    closeness = _closeness(points.tobytes(), points.shape[1], scale)
    hidden = points[::2][
        (closeness @ (one.residuals * np.sign(one.height)).astype("f4")).argmax(0)
    ].T
    height = np.where(is_crowded, start[:2, again], one.height * [[0.8], [0.5]])
    scales = np.where(is_crowded, [scales[0, again], start[2, again]], 0.8 * one.scale)
    apart = [1.3 * one.place[0] - 0.3 * hidden, 0.3 * one.place[0] + 0.7 * hidden]
    place = np.where(is_crowded, [origin[0][:, again], start[3:, again]], apart)
    two = fit_gaussians(windows[:, again], points, height, scales, place)
    is_pair = ~is_crowded & _is_pair(one, two, variance[again], radius)
    rows[:, again[is_crowded | is_pair]] = _rows(two, 0, is_crowded | is_pair, peaks[again], noise)
    return np.hstack([rows, _rows(two, 1, is_pair, peaks[again], noise)])


def _is_dip(samples: Array, peaks: Array, others: Array, signs: Array) -> Array:
    """Whether the picture rises towards both of a peak's `others`, as between two spots."""
    towards = (peaks[:, None] + 2 * peaks[others.clip(max=len(peaks) - 1)]) / 3
    rises = samples[*np.rint(towards).astype(int).T] - samples[*peaks.T]
    return np.asarray((signs * rises > 0).all(0))


def fit_spots(
    samples: Array,
    peaks: Array,
    signs: Array,
    scales: Sequence[float],
    noise: NoiseLevel,
    steps: Array,
) -> Array:
    """(peak, standard error, scale, height, ground, *position) for each spot, in the peaks' order.

    Args:
        samples: With any number of axes, and NaN where unobserved.
        peaks: (n, axes), the pixels to start from. One may give two spots.
        signs: 1 for a bright spot, and -1 for a dark one.
        scales: The standard deviations that a fit may start from.
        noise: The noise of the samples.
        steps: The length of a step along each axis, from 1 up, which makes the spots round.
    """
    from scipy.spatial import KDTree

    if not len(peaks):
        return np.empty((5 + samples.ndim, 0))
    stated, scales = len(scales), with_wider(scales)
    margin = window_radius(max(scales))
    padded = np.pad(samples, margin, constant_values=np.nan)
    strides = np.array(padded.strides) // padded.itemsize
    offsets = [_ball(window_radius(scale), steps) for scale in scales]
    centres, balls = (peaks + margin) @ strides, [each * steps for each in offsets]
    at_frame = ((peaks < 2) | (peaks >= np.array(samples.shape) - 2)).any(1)
    gaps, others = KDTree(peaks * steps).query(peaks * steps, [2, 3])  # n, where there is none
    is_saddle = (gaps[:, 1] < 2 * scales[stated - 1]) & _is_dip(samples, peaks, others, signs)
    peaks, gap, other = peaks * steps, gaps[:, 0], others[:, 0]

    def windows(kind: int, members: Array) -> Array:
        return np.asarray(padded.take((offsets[kind] @ strides)[:, None] + centres[members]))

    def choose(members: Array) -> Array:
        best, heights, scores = np.zeros((3, len(members)))
        for kind, scale in enumerate(scales):
            # A wide template would mistake two close spots for one.
            is_tried = (kind == 0) | (2.5 * scale < gap[members])
            tried = np.flatnonzero(is_tried & ((kind < stated) | (best == kind - 1)))
            around = windows(kind, members[tried])
            height, error = matched_heights(around, balls[kind], scale)
            score = signs[members[tried]] * _scores(around, height / error, noise)
            wins = (kind == 0) | (score > scores[tried] * (1 if kind < stated else _WIDER))
            won = tried[wins]
            best[won], heights[won], scores[won] = kind, height[wins], score[wins]
        return np.array([best, heights])

    def batches(members: Array) -> list[Array]:
        return [members[first : first + _BATCH] for first in range(0, len(members), _BATCH)]

    kinds, heights = np.hstack(parallel_map(choose, batches(np.arange(len(peaks)))))
    kinds, heights = kinds.astype(int), signs * np.maximum(signs * heights, noise.sigma / 2)
    neighbours = np.vstack(
        [np.c_[heights, np.take(scales, kinds), peaks], np.full(samples.ndim + 2, -1e9)]
    )
    start = np.c_[heights, neighbours[other, :2], neighbours[other, 2:] - peaks].T

    def fit(members: Array) -> Array:
        k = kinds[members[0]]
        return _fit_group(
            windows(k, members), balls[k], scales[k], start[:, members], members, noise
        )

    groups = [part for k in range(len(scales)) for part in batches(np.flatnonzero(kinds == k))]
    rows = np.hstack(parallel_map(fit, groups))
    rows = rows[:, np.argsort(rows[0], kind="stable")]
    peak = rows[0].astype(int)
    # A single fit that moves far or changes sign has locked on to something else, such as an edge.
    strays = np.linalg.norm(rows[5:], axis=0) > 1 + 0.3 * np.take(scales, kinds[peak])
    lost = (strays & (np.bincount(peak)[peak] == 1)) | (rows[3] * signs[peak] <= 0)
    guesses = np.array([np.ones(len(peak)), np.take(scales, kinds[peak]), heights[peak]])
    rows[1:4, lost] = guesses[:, lost]
    rows[5:] = peaks[peak].T + np.where(lost, 0, rows[5:])
    # A dome far wider than any model is background, and so is a slope that the frame cuts.
    is_ground = rows[2] >= _WIDEST * scales[stated - 1]
    is_ground |= lost & (at_frame[peak] | (kinds[peak] == stated))
    # A wide model also peaks between two spots, where a fit then finds no height.
    z = abs(rows[3]) * (math.pi * rows[2] ** 2) ** (samples.ndim / 4) / noise.sigma
    rows = rows[:, ~(is_ground | is_saddle[peak] | (z < _LEAST_HEIGHT))]
    # Two peaks on one flat top, or on one wide spot, are one spot.
    first, second = KDTree(rows[5:].T).query_pairs(1.5 * max(scales), output_type="ndarray").T
    gaps = np.linalg.norm(rows[5:, first] - rows[5:, second], axis=0)
    rows[5:] /= steps[:, None]
    return np.delete(rows, second[gaps < 1.5 * np.minimum(rows[2, first], rows[2, second])], 1)
