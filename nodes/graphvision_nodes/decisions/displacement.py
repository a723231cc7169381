"""Reading a displacement, and how far to trust it, off a posterior over displacements."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Explanation,
    Fit,
    InputError,
    Map,
    Posterior,
    ProbabilityMap,
    node,
)
from graphvision_nodes.ops.displacements import Displacements, Flow

_SURROUNDINGS = 8  # the standard deviation of the window over which cues are averaged
_FLOOR = 0.01  # added to a probability before its logarithm is taken


class Motion(NamedTuple):
    flow: Flow
    dx: Map
    dy: Map
    confidence: ProbabilityMap


def estimate(
    belief: Posterior, displacements: Displacements, fit: ProbabilityMap | None
) -> tuple[Flow, list[Array]]:
    """The mean of the likeliest motion, and the cues to its confidence."""
    from graphvision_nodes.decisions._displacement import likeliest_motion
    from graphvision_nodes.ops.filters import gaussian

    if belief.labels != displacements.labels:
        raise InputError("`belief` and `displacements` must have the same labels")
    dx, dy, mass, agreement = likeliest_motion(
        belief.probabilities, displacements.dx, displacements.dy
    )
    holds = fit.values if fit else np.ones_like(mass)
    cues = [(1 + _FLOOR) - mass.clip(max=1), agreement + _FLOOR, holds + _FLOOR]
    logs = [np.log(cue) for cue in (*cues, displacements.variance + _FLOOR)]
    logs += [gaussian(logs[index], _SURROUNDINGS) for index in (1, 3)]
    return Flow(dx, dy), logs


def confidence(cues: Sequence[Array], coefficients: Sequence[float]) -> Array:
    """P(the true motion is among the labels) × P(the pixel is given the right one of them).

    Each is logistic in the cues. The second is at least a half, which is what a guess between the
    two sides of a motion boundary achieves.
    """
    factors = []
    for *slopes, constant in np.reshape(coefficients, (2, -1)).astype(cues[0].dtype):
        log_odds = sum((a * cue for a, cue in zip(slopes, cues, strict=True)), start=constant)
        factors.append(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))
    return np.asarray(factors[0] * (1 + factors[1]) / 2)


def _explain_motion(result: Motion) -> Explanation:
    dx, dy, trust = (each.values.item() for each in result[1:])
    return Explanation(
        f"The likeliest labels average {dx:.2f} px to the right and {dy:.2f} px down. That is"
        f" within a pixel with probability {trust:.3g}."
    )


@node(
    halo=3 * _SURROUNDINGS,
    explain=_explain_motion,
    fit=Fit(("coefficients",), "graphvision_nodes.fitting.displacements:fit_confidence"),
)
def expected_displacement(
    belief: Posterior,
    displacements: Displacements,
    fit: ProbabilityMap | None = None,
    *,
    coefficients: Annotated[list[float], Field(min_length=14, max_length=14)],
) -> Motion:
    """The posterior mean over the labels of the likeliest motion, and its confidence.

    Labels over a pixel away from that motion are left out, as the mean of two motions is neither.
    `confidence` is the probability that the result is within a pixel of the truth.

    Args:
        belief: A posterior over the labels of `displacements`.
        displacements: The displacement that each label stands for at each pixel.
        fit: The probability that some label matches, from `model_fit`.
        coefficients: The confidence model, as `graphvision fit` gives it. It uses six cues: the
            probability of other motions, the share of labels that agree, `fit`, the displacement's
            variance, and the means of that share and that variance around the pixel.
    """
    flow, cues = estimate(belief, displacements, fit)
    trust = ProbabilityMap(confidence(cues, coefficients))
    return Motion(flow, Map(flow.dx), Map(flow.dy), trust)
