"""The kernel of `densities.joined`."""

import numpy as np

from graphvision import Array, Evidence, Likelihood
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import as_planes, contiguous
from graphvision_nodes.ops.simd import LANES, Vector, load_first, log, maximum, splat, store_first


def joined_scale(ratios: Evidence, density: Likelihood) -> Array:
    """The log scale at which `ratios` has the evidence of `density`."""
    result = np.empty(density.log_scale.shape, np.float32)
    _rescale(
        contiguous(ratios.relative), *as_planes(ratios.prior.probabilities),
        contiguous(density.relative), *as_planes(density.prior.probabilities),
        contiguous(density.log_scale), result,
    )  # fmt: skip
    return result


@inlined
def _log_mean(relative: Array, prior: Array, prior_step: int, at: int, size: int) -> Vector:
    total = splat(0.0)
    for label in range(len(relative)):
        share = load_first(prior, label * prior.shape[1] + at * prior_step, size - at)
        total += share * load_first(relative, label * size + at, size - at)
    return log(maximum(total, 1e-37))


@kernel
def _rescale(
    ratios: Array, prior: Array, prior_step: int, relative: Array, own_prior: Array, own_step: int,
    log_scale: Array, result: Array,
) -> None:  # fmt: skip
    size = result.size
    for at in range(0, size, LANES):
        shift = _log_mean(relative, own_prior, own_step, at, size)
        shift -= _log_mean(ratios, prior, prior_step, at, size)
        store_first(result, at, load_first(log_scale, at, size - at) + shift, size - at)
