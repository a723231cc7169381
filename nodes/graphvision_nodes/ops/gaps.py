"""Smoothing samples of which some are unobserved, in any number of dimensions."""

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
