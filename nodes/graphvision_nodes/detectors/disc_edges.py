"""Edges in overlapping round windows, each of which speaks for all its pixels."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from graphvision import (
    Batch,
    Image,
    InputError,
    Labels,
    Likelihood,
    NonNegativeFloat,
    PositiveFloat,
    Prior,
    Region,
    Tile,
    node,
)
from graphvision_nodes.detectors.disc_tables import Disc, tables
from graphvision_nodes.fitted import CONSTANTS
from graphvision_nodes.labels import boundary_labels, prior_odds

if TYPE_CHECKING:
    from graphvision_nodes.detectors._disc_edges import Model

_NOISE_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)


def _constant(name: str, radius: int) -> float:
    """Each fitted constant is a power law in the radius."""
    fitted = CONSTANTS["disc_edges"]
    return math.exp(fitted[f"log_{name}"] + fitted[f"{name}_exponent"] * math.log(radius / 5))


def _model(
    disc: Disc, channels: int, boundary: float, contrast: float, slope: float, roughness: float,
    weight: float,
) -> "Model":  # fmt: skip
    from graphvision_nodes.detectors._disc_edges import Model

    layout, moments = tables(disc)
    radius = disc.radius
    slope = math.hypot(
        _constant("slope", radius) * slope, _constant("least_slope", radius) * contrast
    )
    tilt_variance = slope**2 * float(np.sum(layout.dx**2))
    shrinkage = tilt_variance / (1 + tilt_variance)
    variance = (moments.variance - shrinkage * moments.along_slope).ravel()
    step_variance = (_constant("contrast", radius) * contrast) ** 2
    odds = _constant("edge_odds", radius) * boundary * disc.step / disc.angles / len(disc.blurs)
    say = np.exp(
        -_constant("falloff", radius) * (layout.dx**2 + layout.dy**2) / (radius + 0.5) ** 2
    )
    say *= weight * _constant("weight", radius) * disc.stride**2 / say.sum()
    return Model(
        precisions=(1 / (variance + 1 / step_variance)).astype(np.float32),
        odds=(odds * (1 + step_variance * variance) ** (-channels / 2)).astype(np.float32),
        shrinkage=shrinkage,
        floor=_constant("noise", radius) + roughness**2 * len(layout.dx),
        template_error=_constant("template_error", radius),
        misfit_power=_constant("misfit_power", radius),
        edge_bonus=_constant("edge_bonus", radius),
        say=say.astype(np.float32),
    )


def _check_labels(prior: Labels) -> None:
    if prior != boundary_labels(4):
        raise InputError("takes a boundary prior with four orientations")


def _disc_edges(
    image: Image, prior: Prior, *, radius: Sequence[int], contrast: float, slope: float,
    roughness: float, tile: Tile, weights: Sequence[float] = (),
) -> list[Likelihood]:  # fmt: skip
    """Windows of several sizes can vote into the same planes, which is their combination."""
    from graphvision_nodes.detectors._disc_edges import VOTES, add_votes, as_likelihood

    _check_labels(prior.labels)
    channels, tile = image.floats(), tile or Region.whole(image.extent)
    scene = len(channels), prior_odds(prior), contrast, slope, roughness
    groups = [list(zip(radius, weights, strict=True))] if weights else [[(r, 1.0)] for r in radius]
    results = []
    for group in groups:
        votes = np.zeros((VOTES, *image.extent), np.float32)
        total = sum(weight for _, weight in group)
        for size, weight in group:
            disc = Disc.of(size)
            model = _model(disc, *scene, weight / total)
            add_votes(channels, tile, disc.stride, tables(disc)[0], model, votes)
        log_scale, relative = as_likelihood(votes, prior.probabilities, -_NOISE_ENTROPY)
        results.append(Likelihood(log_scale, relative, prior, weight=total))
    return results


@node(
    halo=lambda radius: 2 * radius,
    labels="prior",
    check=_check_labels,
    batch=Batch("radius", _disc_edges, folds_into="combine"),
)
def disc_edges(
    image: Image,
    prior: Prior,
    *,
    radius: Annotated[int, Field(ge=2, le=24)],
    contrast: PositiveFloat = 20.0,
    slope: NonNegativeFloat = 0.0,
    roughness: NonNegativeFloat = 0.0,
    tile: Tile = None,
) -> Likelihood:
    """Likelihood of a boundary, from all the round windows of one size that cover a pixel.

    Each window, on a grid, has an exact posterior over "no edge" and blurred straight edges at
    every angle and offset, on a shaded surface. A pixel averages the windows that cover it, each
    by how well its best hypothesis fits, so windows that avoid a junction speak for the pixels
    near it. That weight is the likelihood's scale: it combines with other sizes of this node, and
    is not the absolute scale of `step_edge`. Channels are independent evidence. An unobserved
    pixel adds to no correlation, and lowers the weight of its windows.

    Args:
        image: With noise of variance 1, as from `standardise`.
        prior: With four orientations; their posterior's mean gives the angle in between.
        radius: Of the windows, in pixels.
        contrast: The spread of the scene's levels, in units of the noise.
        slope: The typical shading per pixel.
        roughness: The part of the noise that averaging does not reduce.
    """
    return _disc_edges(
        image,
        prior,
        radius=[radius],
        contrast=contrast,
        slope=slope,
        roughness=roughness,
        tile=tile,
    )[0]
