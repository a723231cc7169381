"""Smoothing and continuing samples of which some are unobserved."""

import itertools
from collections.abc import Sequence

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.filters import gaussian

_LEAST_WEIGHT = 0.3


def observed_gaussian(samples: Array, sigmas: Sequence[float]) -> tuple[Array, Array]:
    """The Gaussian mean of the samples that are not NaN, and the share of the weight they have.

    Nothing lies beyond the frame. The mean is NaN where that share is small.
    """
    inner = (slice(1, -1),) * samples.ndim
    planes = np.zeros((2, *(side + 2 for side in samples.shape)), np.float32)
    planes[1][inner] = is_observed = samples == samples
    np.copyto(planes[0][inner], samples, where=is_observed)
    total, weight = gaussian(planes, sigmas, border="edge")[:, *inner]
    return total / np.where(weight > _LEAST_WEIGHT, weight, np.nan), weight


def mirrored_into_gaps(channels: Array, depth: int) -> Array:
    """(channels, H, W) with NaN replaced by its mirror image in the nearest rim, up to `depth`.

    Unlike a smooth continuation this is as noisy as the picture, so the rim leaves no trace in the
    texture. It reads up to 2·depth − 1 pixels away.
    """
    observed = np.asarray(~np.isnan(channels).any(0))
    known = np.where(observed, channels, np.float32(0))
    total, count = known.copy(), observed.astype(np.float32)
    for inside in range(1, depth + 1):
        arrays: list[Array] = [observed, count == 0, count, known, total]
        shift = 2 * inside - 1
        for axis, way in itertools.product((-2, -1), (1, -1)):
            # Views in which the rim lies above the pixels that are filled.
            seen, empty, counts, source, target = (
                np.swapaxes(each, -2, axis)[..., ::way, :] for each in arrays
            )
            reached = empty[shift:] & seen[:-shift] & seen[inside - 1 : -inside]
            counts[shift:] += reached
            target[:, shift:] += source[:, :-shift] * reached
    return np.asarray(total / np.where(count > 0, count, np.nan))
