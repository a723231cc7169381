"""The kernel of Bayes' rule."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.planes import as_planes, contiguous
from graphvision_nodes.ops.simd import (
    LANES,
    exp,
    load_first,
    log,
    maximum,
    minimum,
    splat,
    store_first,
    where,
)


def normalised(relative: Array, prior: Array, power: float = 1.0) -> Array:
    """Eq. 2, for a prior per label or per label and pixel, and likelihoods raised to a power."""
    result = np.empty(relative.shape, np.float32)
    _normalise(contiguous(relative), *as_planes(prior), float(power), result)
    return result


@kernel
def _normalise(relative: Array, prior: Array, prior_step: int, power: float, result: Array) -> None:
    size = result[0].size
    for at in range(0, size, LANES):
        left, total = size - at, splat(0.0)
        for label in range(len(result)):
            joint = load_first(relative, label * size + at, left)
            if power != 1:
                joint = where(joint > 0.0, exp(log(maximum(joint, 1e-37)) * power), 0.0)
            joint *= load_first(prior, label * prior.shape[1] + at * prior_step, left)
            store_first(result, label * size + at, joint, left)
            total += joint
        total = maximum(total, 1e-37)
        for label in range(len(result)):
            joint = load_first(result, label * size + at, left)
            store_first(result, label * size + at, joint / total, left)


def share_of(indices: list[int], relative: Array, prior: Array) -> Array:
    """The sum of `normalised` over some labels."""
    chosen, result = np.zeros(len(prior), np.float32), np.empty(relative.shape[1:], np.float32)
    chosen[indices] = 1
    _share(contiguous(relative), *as_planes(prior), chosen, result)
    return result


@kernel
def _share(relative: Array, prior: Array, prior_step: int, chosen: Array, result: Array) -> None:
    for at in range(0, result.size, LANES):
        left, part, total = result.size - at, splat(0.0), splat(0.0)
        for label in range(chosen.size):
            joint = load_first(relative, label * result.size + at, left)
            joint *= load_first(prior, label * prior.shape[1] + at * prior_step, left)
            part, total = part + joint * chosen[label], total + joint
        store_first(result, at, minimum(part / maximum(total, 1e-37), 1.0), left)
