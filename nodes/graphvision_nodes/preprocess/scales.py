"""Image statistics for spot and line detectors: background roughness, and polarity."""

import math
from typing import Annotated, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Image, NonNegativeFloat, node
from graphvision_nodes.preprocess.spectrum import quantile

Scale: TypeAlias = Annotated[float, Field(ge=0.5, le=32)]
Trust: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Polarity: TypeAlias = Literal["any", "bright", "dark"]

_PATCHES, _SIDE = 2, 160
_ROUGHEST = 4.0  # variation above this is assumed to come from the features themselves
_LONGEST = 3.0  # at larger scales, shapes in the background would be mistaken for noise
_QUIET, _QUIET_OF_WHITE = 0.25, 0.7  # a quantile of the local power, and its value in white noise
_MAJORITY, _LEAST_TRUST = 1.5, 0.5  # trust falls once the other kind is this much stronger
_CLUTTER = 1.3  # the apparent noise that crowded features alone can cause, in white noise of 1


def _sample(image: Image) -> Array:
    return image.patches(_PATCHES, _SIDE).grey()


@node(samples=True, dims=(2, 3))
def noise_at_scale(image: Image, *, scale: Scale, roughness: NonNegativeFloat = 0.0) -> float:
    """The effective noise level at one scale: the white noise that would vary as much there.

    Correlated noise, compression and a textured background all make blobs that white noise would
    not. The level is measured by a difference of Gaussians in the quieter parts of the image. It is
    a standard deviation between 1 and 4.

    Args:
        image: An image in units of its noise, as from `standardise`.
        scale: The standard deviation of the smaller Gaussian, in pixels.
        roughness: The `roughness` from `estimate_noise`. At 0 the noise looks white, so a small
            excess is attributed to the features themselves.
    """
    from graphvision_nodes.ops.filters import correlated, gaussian, gaussian_weights

    # A detector's filter passes lower frequencies than this one, and rough noise has more there.
    scale = min(1.35 * scale if roughness else scale, _LONGEST)
    inner, outer = gaussian_weights(scale), gaussian_weights(1.5 * scale)
    inner, grey = np.pad(inner, (len(outer) - len(inner)) // 2), _sample(image)
    centre, surround = (correlated(grey, [each] * grey.ndim, step=2) for each in (inner, outer))
    local = gaussian((centre - surround) ** 2, scale).ravel()
    local = local[local > 1e-6]  # constant areas, such as padding, have no noise to show
    white = np.array([inner @ inner, inner @ outer, outer @ outer]) ** grey.ndim @ [1, -2, 1]
    variance = quantile(local, _QUIET) / (_QUIET_OF_WHITE * white) if local.size else 1.0
    spread = math.sqrt(variance)
    if not roughness:
        spread = min(spread, 1 + 2 * (spread - _CLUTTER))
    return min(max(spread, 1.0), _ROUGHEST)


class Polarities(NamedTuple):
    bright: float
    dark: float


@node(samples=True, dims=(2, 3))
def estimate_polarity(image: Image, *, polarity: Polarity = "any") -> Polarities:
    """Weights for bright and dark features: 1 for a common polarity, down to 0.5 for a rare one.

    The gap between two bright lines is a dark line too. So where one polarity is clearly more
    common, a detector requires more evidence for the other.

    Args:
        image: An image in units of its noise, as from `standardise`.
        polarity: "any" estimates both weights. "bright" or "dark" gives that polarity 1 and the
            other 0.
    """
    from graphvision_nodes.ops.filters import gaussian

    if polarity != "any":
        return Polarities(float(polarity == "bright"), float(polarity == "dark"))
    grey, totals = _sample(image), np.zeros(2)
    for scale, flank in (1.0, 3), (2.5, 8):
        smooth = gaussian(grey, scale)
        for lines in (smooth[::3], smooth.T[::3]):
            centre, before, after = (
                lines[:, flank:-flank],
                lines[:, : -2 * flank],
                lines[:, 2 * flank :],
            )
            heights = centre - np.maximum(before, after), np.minimum(before, after) - centre
            totals += [(np.fmax(height - 1 / scale, 0) ** 3).sum() / scale**3 for height in heights]
    shares = (totals + 1e-9) / (totals.max() + 1e-9)
    bright, dark = np.sqrt(_MAJORITY * shares).clip(_LEAST_TRUST, 1).tolist()
    return Polarities(bright, dark)
