"""The kernel behind every combination: a weighted sum of two likelihoods."""

import numpy as np

from graphvision import Array
from graphvision_nodes._compiled import kernel
from graphvision_nodes._compiled.planes import as_planes, contiguous
from graphvision_nodes._compiled.simd import (
    LANES,
    absolute,
    exp,
    load_first,
    maximum,
    store_first,
    where,
)


def weighted_sum(
    first: tuple[Array, Array],
    second: tuple[Array, Array],
    offsets: tuple[float, float],
    share: Array,
    in_place: bool,
) -> tuple[Array, Array]:
    """(1 − share)·first + share·second, each a (log scale, relative) times exp(offset).

    `share` is per label, or per label and pixel. `second` may be the same at all pixels.
    """
    scale, relative = map(contiguous, first)
    result = (scale, relative) if in_place else (np.empty_like(scale), np.empty_like(relative))
    second_scale, step = as_planes(second[0][None])
    shares, share_step = as_planes(np.concatenate([1 - share, share]))
    _mix(
        scale, relative, second_scale, as_planes(second[1])[0], step,
        *offsets, shares, share_step, *result,
    )  # fmt: skip
    return result


@kernel
def _mix(
    first_scale: Array, first: Array, second_scale: Array, second: Array, second_step: int,
    first_offset: float, second_offset: float, shares: Array, share_step: int,
    scale: Array, relative: Array,
) -> None:  # fmt: skip
    size, labels = scale.size, len(relative)
    for at in range(0, size, LANES):
        left = size - at
        a = load_first(first_scale, at, left) + first_offset
        b = load_first(second_scale, at * second_step, left) + second_offset
        first_leads, lag = a > b, exp(0.0 - absolute(a - b))
        store_first(scale, at, maximum(a, b), left)
        for label in range(labels):
            share = label * shares.shape[1] + at * share_step
            one = load_first(first, label * size + at, left) * load_first(shares, share, left)
            other = load_first(second, label * second.shape[1] + at * second_step, left)
            other *= load_first(shares, share + labels * shares.shape[1], left)
            mixed = where(first_leads, one, other) + lag * where(first_leads, other, one)
            store_first(relative, label * size + at, mixed, left)
