"""Priors for boundaries and corners, from what a user knows of the scene (§2.3, §3.1.1)."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    InputError,
    Labels,
    OddInt,
    PositiveFloat,
    Prior,
    Probability,
    ProbabilityMap,
    node,
)
from graphvision_nodes.labels import boundary_labels

Orientations = Annotated[int, Field(ge=0, le=64)]
OrientationWeights = list[PositiveFloat] | None

_SMALLEST = 1e-9  # a prior of exactly 0 or 1 would leave Bayes' rule nothing to divide by


def _orientation_shares(orientations: int, orientation_weights: OrientationWeights) -> Array:
    weights = np.array(orientation_weights or [1.0] * max(orientations, 1))
    if len(weights) != max(orientations, 1):
        raise InputError(f"{len(weights)} orientation_weights for {orientations} orientations")
    shares: Array = weights / weights.sum()
    return shares


@node(labels=boundary_labels, check=_orientation_shares)
def boundary_prior(
    *,
    probability: Probability = 0.1,
    orientations: Orientations = 4,
    orientation_weights: OrientationWeights = None,
) -> Prior:
    """The prior that a boundary passes through a pixel, shared among orientations (§3.1.1).

    Args:
        probability: The prior probability of a boundary of any orientation.
        orientations: The number of orientations, evenly spaced from 0°. With 0 the label is a plain
            "boundary".
        orientation_weights: The relative frequency of each orientation. They are equal by default.
    """
    shares = _orientation_shares(orientations, orientation_weights)
    return Prior(boundary_labels(orientations), np.array([1 - probability, *probability * shares]))


@node(halo=0, labels=boundary_labels, check=_orientation_shares)
def boundary_prior_map(
    probability: ProbabilityMap,
    *,
    orientations: Orientations = 4,
    orientation_weights: OrientationWeights = None,
) -> Prior:
    """A boundary prior that differs from pixel to pixel, from a drawing or an earlier frame.

    Args:
        probability: The prior probability of a boundary at each pixel.
        orientations: The number of orientations, evenly spaced from 0°. With 0 the label is a plain
            "boundary".
        orientation_weights: The relative frequency of each orientation. They are equal by default.
    """
    shares = _orientation_shares(orientations, orientation_weights)
    boundary = np.clip(probability.values.astype(np.float64), _SMALLEST, 1 - _SMALLEST)
    planes = np.stack([1 - boundary, *(share * boundary for share in shares)], dtype=np.float32)
    return Prior(boundary_labels(orientations), planes)


def _check_total(probabilities: Mapping[str, float]) -> Labels:
    if abs((total := sum(probabilities.values())) - 1) > 1e-3:
        raise InputError(f"the probabilities add up to {total:g}, not 1")
    return tuple(probabilities)


@node(labels=_check_total)
def stated_prior(*, probabilities: dict[str, Probability]) -> Prior:
    """A prior over any labels, stated directly.

    Args:
        probabilities: The probability of each label. They must add up to 1.
    """
    values = np.array(list(probabilities.values()))
    return Prior(_check_total(probabilities), values / values.sum())


def _check_object(area: float, perimeter: float) -> None:
    if perimeter >= area:
        raise InputError("the perimeter counts pixels of the object, so it is less than the area")


@node(check=_check_object)
def cluttered_scene(*, area: PositiveFloat, perimeter: PositiveFloat) -> float:
    """The probability of a boundary at a pixel where objects cover the scene (eq. 4).

    Args:
        area: The number of pixels that a typical object touches.
        perimeter: The number of those pixels that lie on its boundary.
    """
    _check_object(area, perimeter)
    return perimeter / area


def _check_sparse(area: float, perimeter: float, density: float) -> None:
    _check_object(area, perimeter)
    if density * area >= 1:
        raise InputError("objects this dense cover the scene; use cluttered_scene")


@node(check=_check_sparse)
def sparse_scene(*, area: PositiveFloat, perimeter: PositiveFloat, density: Probability) -> float:
    """The probability of a boundary at a pixel where few objects lie on a background (§2.3).

    Args:
        area: The number of pixels that a typical object touches.
        perimeter: The number of those pixels that lie on its boundary.
        density: The expected number of objects per pixel.
    """
    _check_sparse(area, perimeter, density)
    return density * perimeter * (1 - density * (area - perimeter))


@node
def corner_probability(*, boundary: Probability, window: OddInt = 5) -> float:
    """The probability that two boundaries cross within a window (§2.3).

    Args:
        boundary: The probability of a boundary at a pixel.
        window: The side of the square window, in pixels.
    """
    return 1 - (1 - boundary**2) ** (window * window)
