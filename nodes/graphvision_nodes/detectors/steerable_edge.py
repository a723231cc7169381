"""The quickest detector: two separable correlations stand for every orientation."""

import math

from graphvision import (
    Image,
    InputError,
    Labels,
    Likelihood,
    NonNegativeFloat,
    PositiveFloat,
    Prior,
    node,
)
from graphvision_nodes.fitted import CONSTANTS
from graphvision_nodes.labels import boundary_labels, prior_odds

RADIUS = 3
_LEVELS = 256.0


def _check_labels(prior: Labels) -> None:
    if prior != boundary_labels(0):
        raise InputError("takes a boundary prior with `orientations: 0`")


@node(halo=RADIUS + 1, labels="prior", check=_check_labels)
def steerable_edge(
    image: Image,
    prior: Prior,
    *,
    contrast: PositiveFloat = 20.0,
    roughness: NonNegativeFloat = 0.0,
) -> Likelihood:
    """Likelihood of an edge of any orientation in a 7×7 window, in closed form.

    The edge is a mix of a horizontal and a vertical template, with a Gaussian prior on both
    amounts. An edge through the next pixel is judged by that pixel's window (§3.3). Channels are
    independent evidence. A window with an unobserved pixel, or over the frame, says nothing.

    Args:
        image: With noise of variance 1, as from `standardise`.
        prior: With the plain label "boundary".
        contrast: The spread of the scene's levels, in units of the noise.
        roughness: The part of the noise that averaging does not reduce.
    """
    from graphvision_nodes.detectors._steerable_edge import likelihoods

    _check_labels(prior.labels)
    fitted, channels, pixels = (
        CONSTANTS["steerable_edge"],
        len(image.channels),
        (2 * RADIUS + 1) ** 2,
    )
    noise = 1 + roughness**2 * pixels / 2
    signal = (math.exp(fitted["log_contrast"]) * contrast) ** 2 / noise
    log_scale, relative = likelihoods(
        image.channels if image.observed is None else image.floats(),
        shrinkage=signal / (1 + signal) / noise,
        flat_odds=math.exp(fitted["log_flat_odds"]) * (1 + signal) ** channels,
        shifted_odds=math.exp(fitted["log_shifted_odds"]) * prior_odds(prior),
        template_error=math.exp(fitted["log_template_error"]),
        log_levels=math.log(_LEVELS),
    )
    return Likelihood(log_scale, relative, prior, pixels * channels, _LEVELS)
