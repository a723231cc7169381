"""Smoothing and continuing samples of which some are unobserved."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.filters import gaussian, halved

_LEAST_WEIGHT = 0.3
_MOSTLY = 0.7
_NARROW = 4  # pixels


def observed_gaussian(samples: Array, sigmas: Sequence[float]) -> tuple[Array, Array]:
    """The Gaussian mean of the samples that are not NaN, and the share of the weight they have.

    Nothing lies beyond the frame. The mean is NaN where that share is small.
    """
    inner = (slice(1, -1),) * samples.ndim

    def smoothed(values: Array) -> Array:
        return gaussian(np.pad(values, 1), sigmas, border="edge")[inner]

    weight = functools.reduce(np.multiply.outer, map(_within_frame, samples.shape, sigmas))
    if np.isnan(samples.min()):  # far from a gap this subtracts 0, so all tiles agree
        missing = np.isnan(samples)
        samples, weight = np.where(missing, np.float32(0), samples), weight - smoothed(missing)
    elif weight.flat[0] > _LEAST_WEIGHT:
        return smoothed(samples) / weight, weight
    return smoothed(samples) / np.where(weight > _LEAST_WEIGHT, weight, np.nan), weight


@functools.lru_cache(256)
def _within_frame(length: int, sigma: float) -> Array:
    return gaussian(np.pad(np.ones(length), 1), sigma, border="edge")[1:-1]


def observed_halved(planes: Array) -> Array:
    """Like `halved` along the last two axes, but NaN takes no part."""
    if np.isfinite(result := halved(planes, 2)).all():
        return result
    seen = np.isfinite(planes)
    total, weight = halved(np.stack([np.where(seen, planes, 0), seen]), 2)
    return np.asarray(total / np.where(weight > _MOSTLY, weight, np.nan))


def wide_gaps(missing: Array) -> Array:
    """The missing pixels, without the narrow gaps in a plane, such as dead columns."""
    from scipy.ndimage import maximum_filter, minimum_filter

    cores = minimum_filter(missing, _NARROW + 1, mode="constant", cval=True, axes=(-2, -1))
    return np.asarray(missing & maximum_filter(cores, 2 * _NARROW + 1, axes=(-2, -1)))


def filled(channels: Array, depth: float = math.inf) -> Array:
    """(channels, ...) with NaN replaced by its mirror image in the nearest rim, up to `depth`.

    Unlike a smooth continuation this is as noisy as the picture, so the rim leaves no trace in the
    texture. It reads up to 2·depth pixels away.
    """
    if not np.isnan(channels.min()):
        return channels
    missing = np.asarray(np.isnan(channels).any(0))
    if missing.all():
        return channels
    from scipy.ndimage import distance_transform_edt

    gaps = np.array(np.nonzero(missing))
    rims = distance_transform_edt(missing, return_distances=False, return_indices=True)[:, *gaps]
    is_near = np.linalg.norm(rims - gaps, axis=0) <= depth
    gaps, rims = gaps[:, is_near], rims[:, is_near]
    mirrored = 2 * rims - gaps - np.sign(rims - gaps)
    mirrored = mirrored.clip(0, np.array(missing.shape)[:, None] - 1)
    result = channels.copy()
    result[:, *gaps] = channels[:, *np.where(missing[*mirrored], rims, mirrored)]
    return result
