"""What the patches of a texture look like, wherever they lie."""

import math
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from graphvision import Array, Fit, Image, InputError, Likelihood, OddInt, node, parallel_map
from graphvision_nodes.detectors.samples.windows import LABELS, likelihood_of_good
from graphvision_nodes.ops.borders import grown
from graphvision_nodes.ops.packing import unpacked

_SURROUND = 6.0  # pixels; a patch is counted from the mean of a Gaussian window this wide
_AT_ONCE = 4096  # patches


def brightness(image: Image, black: float, levels: float) -> Array:
    """The samples' height above `black`, in `levels`. Patches are of its logarithm."""
    return ((image.floats() - np.float32(black)) / np.float32(levels)).clip(1e-3)


def patches_of(samples: Array, window: int) -> tuple[Array, Array]:
    """A view of every patch less its surround, (H', W', channels, window, window).

    Also a view of which pixels are observed. The others are taken to equal their surround.
    """
    from graphvision_nodes.ops.filters import gaussian

    short = [(0, max(window - side, 0)) for side in samples.shape[1:]]
    samples = np.pad(samples, [(0, 0), *short], constant_values=np.nan)
    seen = np.asarray(np.isfinite(samples).all(0))
    sums = gaussian(np.concatenate([np.where(seen, samples, 0), seen[None]]), _SURROUND, 2)
    centred = np.where(seen, samples - sums[:-1] / sums[-1].clip(1e-6), 0)
    view = np.moveaxis(sliding_window_view(centred, (window, window), (1, 2)), 0, 2)
    return view, sliding_window_view(seen, (window, window))


def log_densities(patches: Array, mixture: Mapping[str, Array]) -> Array:
    """Each component's share times its density at each row: (components, rows)."""
    parts = zip(mixture["means"], mixture["whitening"], strict=True)
    white = ((patches - mean) @ whitening for mean, whitening in parts)
    squares = np.stack([np.einsum("nd,nd->n", each, each) for each in white])
    scales = np.log(np.einsum("kii->ki", mixture["whitening"]) / math.sqrt(2 * math.pi)).sum(1)
    return np.asarray((np.log(mixture["shares"]) + scales)[:, None] - squares / 2)


@node(
    labels=LABELS,
    memory=60,
    fit=Fit(
        ("mixture",),
        "graphvision_nodes.fitting.samples:fit_patches",
        effort=3,
        needs_labels=False,
    ),
)
def patch_model(
    image: Image,
    *,
    window: Annotated[OddInt, Field(le=15)] = 5,
    components: Annotated[int, Field(ge=1, le=64)] = 6,
    mixture: bytes | None = None,
) -> Likelihood:
    """Likelihood that a window looks like some patch of good images, given its surround's mean.

    The samples' logarithms follow a mixture of Gaussians, so a dark flaw counts as much as a bright
    one of the same ratio. Every second window is evaluated, and the rest are interpolated.

    Args:
        image: A grey or colour image, in even light.
        window: The side of a patch. To look at larger ones, `halve` the image.
        components: The most components that the mixture is fitted with.
        mixture: The components, from `graphvision fit`.
    """
    from graphvision_nodes.ops.filters import correlated, doubled

    fitted = unpacked(mixture)
    levels = float(fitted["levels"])
    samples = np.log(brightness(image, float(fitted["black"]), levels))
    view, _ = patches_of(samples, window)
    support = view[0, 0].size
    if support != fitted["means"].shape[1]:
        raise InputError("was fitted with another `window` or other channels; fit it again")
    chosen = view[::2, ::2]

    def evaluate(rows: Array) -> Array:
        logs = log_densities(rows.reshape(-1, support), fitted)
        peak = logs.max(0)
        return np.asarray(peak + np.log(np.exp((logs - peak).clip(-30)).sum(0)))

    bands = np.array_split(chosen, min(chosen.size // (support * _AT_ONCE) + 1, len(chosen)))
    logs = np.concatenate(parallel_map(evaluate, bands)).reshape(chosen.shape[:2])
    logs = np.pad(doubled(logs, view.shape[:2]), window // 2, "edge")
    logs = logs[: image.extent[0], : image.extent[1]]
    # The logarithm's Jacobian, which makes this a density of the samples themselves.
    logs -= correlated(samples.sum(0), [np.ones(window)] * 2)
    # A window that meets a gap, or is interpolated from one that does, counts as a typical one.
    if (unknown := np.isnan(logs)).any():
        unknown = grown(unknown, 2)
        logs[unknown] = 0 if unknown.all() else np.median(logs[~unknown])
    return likelihood_of_good(logs, support, levels)
