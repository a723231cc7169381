"""The kernel behind every combination: a weighted sum of likelihoods."""

from collections.abc import Sequence

import numpy as np

from graphvision import Array
from graphvision_nodes._compiled import kernel
from graphvision_nodes._compiled.planes import as_planes
from graphvision_nodes._compiled.simd import (
    LANES,
    exp,
    keep_loops_rolled,
    load,
    load_first,
    maximum,
    splat,
    store,
    store_first,
)
from graphvision_nodes.evidence.mixture import AT_ONCE


def weighted_sum(
    log_scales: Sequence[Array], relatives: Sequence[Array], offsets: Sequence[float], shares: Array
) -> tuple[Array, Array]:
    """Σ share · exp(log scale + offset) · relative over the models, as (log scale, relative).

    `shares` is per model and label, or per pixel too.
    """
    scales, steps = zip(*(as_planes(log_scale[None]) for log_scale in log_scales), strict=True)
    planes = tuple(as_planes(relative)[0] for relative in relatives)
    spare = AT_ONCE - len(scales)  # one length of tuple means one compilation
    result = np.empty(log_scales[0].shape, np.float32), np.empty(relatives[0].shape, np.float32)
    _mix(
        scales + scales[:1] * spare,
        planes + planes[:1] * spare,
        np.array(steps),
        np.array(offsets, np.float32),
        *as_planes(shares.reshape(-1, *shares.shape[2:])),
        np.empty(AT_ONCE * _RUN, np.float32),
        *result,
    )
    return result


_RUN = 32 * LANES  # pixels at a time; long runs of few planes suit the prefetcher


@kernel
def _mix(
    scales: tuple[Array, ...], planes: tuple[Array, ...], steps: Array, offsets: Array,
    shares: Array, share_step: int, factors: Array, scale: Array, relative: Array,
) -> None:  # fmt: skip
    keep_loops_rolled()
    size, labels, models = scale.size, len(relative), steps.size
    for start in range(0, size, _RUN):
        length = min(_RUN, size - start)
        for model in range(models):
            source, step, offset = scales[model], steps[model], offsets[model]
            for i in range(0, length, LANES):
                log_scale = load_first(source, (start + i) * step, length - i) + offset
                store(factors, model * _RUN + i, log_scale)
        for i in range(0, length, LANES):
            top = load(factors, i)
            for model in range(1, models):
                top = maximum(load(factors, model * _RUN + i), top)
            store_first(scale, start + i, top, length - i)
            for model in range(models):
                store(factors, model * _RUN + i, exp(load(factors, model * _RUN + i) - top))
        for label in range(labels):
            for model in range(models):
                source, step = planes[model], steps[model]
                at, to = label * source.shape[1] + start * step, label * size + start
                share = (model * labels + label) * shares.shape[1] + start * share_step
                for i in range(0, length, LANES):
                    left = length - i
                    # Starting above zero keeps slow denormals out of the sum.
                    total = load_first(relative, to + i, left) if model else splat(2.0**-110)
                    term = load_first(source, at + i * step, left)
                    term *= load_first(shares, share + i * share_step, left)
                    total += term * load(factors, model * _RUN + i)
                    store_first(relative, to + i, total, left)
