"""Edges in overlapping round windows, each of which speaks for all its pixels."""

import math
from collections import defaultdict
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

_LOG_FIT = 4.0  # how much likelier than ignorance a pixel is, in nats, where its windows fit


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
    # The variance of a fitted slope's unit-norm coefficient: usually, and in a steep window.
    tilt_norm = float(np.sum(layout.dx**2))
    usual = math.hypot(
        _constant("slope", radius) * slope, _constant("least_slope", radius) * contrast
    )
    steep = math.hypot(usual, 2 * slope, _constant("steep_slope", radius) * contrast)
    tilt_variance, steep_variance = usual**2 * tilt_norm, steep**2 * tilt_norm
    shrinkage = tilt_variance / (1 + tilt_variance)
    variance = moments.scatter - shrinkage * moments.along_slope
    box_areas = np.array([box * (box + 1) for box in disc.boxes])
    step_variance = (_constant("contrast", radius) * contrast) ** 2
    odds = (
        _constant("edge_odds", radius)
        * boundary
        * disc.step
        / disc.angles
        * np.array([1, _constant("soft_odds", radius)])
    )
    say = np.exp(
        -_constant("falloff", radius) * (layout.dx**2 + layout.dy**2) / (radius + 0.5) ** 2
    )
    say *= weight * _constant("weight", radius) * disc.stride**2 / say.sum()
    return Model(
        precisions=(1 / (variance + 1 / step_variance) / box_areas**2).astype(np.float32).ravel(),
        odds=(odds * (1 + step_variance * variance) ** (-channels / 2)).astype(np.float32).ravel(),
        shrinkage=shrinkage,
        steep_odds=_constant("steep_odds", radius)
        * ((1 + tilt_variance) / (1 + steep_variance)) ** channels,
        steep_gain=steep_variance / (1 + steep_variance) - shrinkage,
        noise=_constant("noise", radius)
        + _constant("roughness", radius) * roughness**2 * len(layout.dx),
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
    from graphvision_nodes.detectors._disc_votes import VOTES, add_votes, as_likelihood

    _check_labels(prior.labels)
    channels, tile = image.floats(), tile or Region.whole(image.extent)
    scene = len(channels), prior_odds(prior), contrast, slope, roughness
    groups = [list(zip(radius, weights, strict=True))] if weights else [[(r, 1.0)] for r in radius]
    results = []
    for group in groups:
        votes = np.zeros((VOTES, *image.extent), np.float32)
        total = sum(weight for _, weight in group)
        grids = defaultdict(list)
        for size, weight in group:
            disc = Disc.of(size)
            grids[disc.stride].append((tables(disc)[0], _model(disc, *scene, weight / total)))
        for stride, sizes in grids.items():
            add_votes(channels, tile, stride, sizes, votes)
        log_scale, relative = as_likelihood(votes, prior.probabilities, _LOG_FIT)
        results.append(Likelihood(log_scale, relative, prior, support=0, weight=total))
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
    every angle and offset, on a shaded surface. A pixel averages the windows that cover it, each by
    how well its best hypothesis fits, so windows that avoid a junction speak for the pixels near
    it. That weight is the likelihood's scale: it is no density (its support is 0), so it combines
    with other sizes of this node and not with `step_edge`. Channels are independent evidence. An
    unobserved pixel is put on the plane through the rest of its window, whose weight it lowers.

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
