"""From cues to evidence, and from crests back to pixels."""

from collections.abc import Mapping

import numpy as np

from graphvision import Array, InputError, LabelRatios, Prior, ProbabilityMap, node
from graphvision_nodes.labels import boundary_labels, family
from graphvision_nodes.texture.appearance import Appearance
from graphvision_nodes.texture.crests import Crests, Cues
from graphvision_nodes.texture.weights import PRIOR, SPREAD, PhotoWeights

_LABELS = boundary_labels(0)


def _log_odds(
    cues: Mapping[str, Array], weights: PhotoWeights, stage: str, appearance: Appearance
) -> tuple[float, Array]:
    """The log prior odds and the log likelihood ratio."""
    weight = weights.stage(stage, appearance.conditions)
    offset = sum(weight(f"{name}/offset") for name in dict.fromkeys(map(family, cues)))
    ratio = sum((weight(name) * column for name, column in cues.items()), np.float32(offset))
    return min(max(weight(PRIOR), -30), 30), np.asarray(ratio).clip(-30, 30)


@node(labels=_LABELS)
def weigh_cues(
    cues: list[Cues], crests: Crests, appearance: Appearance, weights: PhotoWeights, *, stage: str
) -> LabelRatios:
    """Likelihood that a person would draw a boundary within two pixels of each crest pixel.

    The log of its ratio is a weighted sum of the cues. Off the crests, the prior rules it out.

    Args:
        stage: Which table of the weights to use.
    """
    if any(len(part) != len(crests.y) for part in cues):
        raise InputError("the cues were measured on other crests")
    columns = {name: column for part in cues for name, column in part.columns.items()}
    prior_odds, ratio = _log_odds(columns, weights, stage, appearance)
    rate = crests.painted(np.full(len(ratio), 1 / (1 + np.exp(-prior_odds)), np.float32))
    relative = np.ones((2, *rate.shape), np.float32)
    relative[1, crests.y, crests.x] = np.exp(ratio)
    prior = Prior(_LABELS, np.stack([1 - rate, rate]))
    return LabelRatios(relative, prior)


def nearness(ridge: Array) -> dict[str, Array]:
    """How much ridge lies close to each pixel, and how much a little further off."""
    from graphvision_nodes.texture._pyramid import blurred

    return {f"ridge/{sigma:g}": np.log(blurred(ridge, sigma) + 0.002) for sigma in (0.7, 2)}


@node
def spread_ridge(
    ridge: ProbabilityMap, appearance: Appearance, weights: PhotoWeights
) -> ProbabilityMap:
    """The probability that a boundary passes through each pixel, given that it is near a crest."""
    prior_odds, ratio = _log_odds(nearness(ridge.values), weights, SPREAD, appearance)
    return ProbabilityMap(1 / (1 + np.exp(-prior_odds - ratio)))
