"""The error model of §4.1.2: why a template's pixel and a detector's output disagree."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Fit, InputError, Mask, PositiveFloat, Probability, Tensor, node
from graphvision_nodes.priors.boundaries import sparse_scene

Chance: TypeAlias = Annotated[float, Field(ge=0, lt=1)]
Rate: TypeAlias = Chance | list[list[Chance]]


@dataclass(frozen=True, eq=False)
class ErrorRates(Tensor):
    """Two rates, each one value or a grid shaped as the template. `numpy.asarray` stacks them.

    Attributes:
        miss: β, the probability that a feature is not reported when the object is present.
        stray: α, the probability that a feature is reported when the object is absent.
        correlation: The number of neighbouring pixels whose errors count as one.
    """

    miss: Array
    stray: Array
    correlation: float = 1.0

    def __post_init__(self) -> None:
        if np.ndim(self.miss) and np.ndim(self.stray) and self.miss.shape != self.stray.shape:
            raise InputError("the grids of error rates differ in shape")
        if not (np.all(self.miss > 0) and np.all(self.stray > 0)):
            raise InputError(
                "false_negative + occlusion and false_positive + extraneous must each be above 0,"
                " or one pixel would settle a match"
            )
        if not np.all(self.miss + self.stray < 1):
            raise InputError("the error rates add up to 1 or more, so a feature is no evidence")

    def array(self) -> Array:
        return np.stack(np.broadcast_arrays(self.miss, self.stray))

    @property
    def weight(self) -> Array:
        """What a reported feature adds to the log-likelihood ratio (eq. 19)."""
        weight: Array = np.log((1 - self.miss) / self.miss * (1 - self.stray) / self.stray)
        return weight / self.correlation

    @property
    def baseline(self) -> Array:
        """The log-likelihood ratio of a pixel with no feature (eq. 18)."""
        baseline: Array = np.log(self.miss / (1 - self.stray))
        return baseline / self.correlation

    def ratio(self, edge_ratio: Array) -> Array:
        """Converts an edge's likelihood ratio to the object's. The rates must be scalars."""
        miss, stray = float(self.miss), float(self.stray)
        return ((1 - miss) * edge_ratio + miss) / (stray * edge_ratio + 1 - stray)


@node(fit=Fit(("occlusion",)))
def error_rates(
    *,
    false_negative: Rate = 0,
    false_positive: Rate = 0,
    occlusion: Rate = 0,
    extraneous: Rate = 0,
    correlation: Annotated[float, Field(ge=1)] = 1,
) -> ErrorRates:
    """The four rates of error at a template's pixels (§4.1.2).

    Each is a number, rows of numbers shaped as the template, or a result of `detector_rates` or
    `scene_rates`. Edge likelihoods allow for the detector's own errors, and need only the last two.

    Args:
        false_negative: The probability that the detector misses a feature.
        false_positive: The probability that the detector reports a feature where there is none.
        occlusion: The probability that another object hides the feature.
        extraneous: The probability that another object shows the feature.
        correlation: The number of neighbouring pixels whose errors count as one (§4.1.1).
            Log-likelihoods are divided by it.
    """
    try:
        miss, stray = np.add(false_negative, occlusion), np.add(false_positive, extraneous)
    except ValueError:
        raise InputError("the rows of error rates differ in length or number") from None
    return ErrorRates(miss, stray, correlation)


class SceneRates(NamedTuple):
    occlusion: float
    extraneous: float


@node
def scene_rates(
    *, area: PositiveFloat, perimeter: PositiveFloat, density: Probability
) -> SceneRates:
    """Rates of occlusion and extraneous edges among scattered objects (§4.1.2).

    An edge is hidden by the objects over it that lie in front, which are half of them. An
    extraneous edge is any boundary of `sparse_scene`.

    Args:
        area: The number of pixels that a typical object touches.
        perimeter: The number of those pixels that lie on its boundary.
        density: The expected number of objects per pixel.
    """
    extraneous = sparse_scene(area=area, perimeter=perimeter, density=density)
    return SceneRates(float(-np.expm1(-density * area / 2)), extraneous)


class DetectorRates(NamedTuple):
    false_negative: float
    false_positive: float


@node
def detector_rates(detected: Mask, truth: Mask) -> DetectorRates:
    """A detector's rates of false negatives and positives, on an image whose truth is known.

    Args:
        detected: The detector's decisions.
        truth: The pixels that truly have the feature.
    """
    features, others = split_by_truth(detected.values, truth)
    return DetectorRates(
        float(counted_rate(np.sum(~features), features.size)),
        float(counted_rate(np.sum(others), others.size)),
    )


def split_by_truth(values: Array, truth: Mask) -> tuple[Array, Array]:
    """The values where the feature is and where it is not."""
    if values.shape != truth.extent:
        raise InputError(f"the truth has shape {truth.extent}, and the detections {values.shape}")
    if truth.values.all() or not truth.values.any():
        raise InputError("the truth needs pixels both with the feature and without it")
    return values[truth.values], values[~truth.values]


def counted_rate(errors: Array | np.integer, trials: int) -> Array:
    """The posterior mean under Jeffreys' prior, which never claims a perfect detector."""
    return (np.asarray(errors) + 0.5) / (trials + 1)
