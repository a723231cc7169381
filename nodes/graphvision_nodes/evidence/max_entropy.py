"""Maximum entropy: a model for where the others fail, and for unseen pixels (§5.5–5.7)."""

import math
from dataclasses import replace

import numpy as np

from graphvision import (
    Explanation,
    Likelihood,
    NonNegativeFloat,
    OddInt,
    PositiveFloat,
    Prior,
    Probability,
    ProbabilityMap,
    node,
)
from graphvision_nodes.evidence.mixture import MARGIN, log_ignorance, mix, unseen_entropy


def _explain_fallback(model: Likelihood, failure: float) -> Explanation:
    fit = model_fit(model, failure=failure).values.item()
    return Explanation(
        f"The model holds here with probability {fit:.3g}. Otherwise the fallback does, which"
        " says nothing about the label."
    )


@node(halo=0, labels="model", explain=_explain_fallback)
def max_entropy(
    model: Likelihood, *, failure: Probability = 1e-3, keep_prior: bool = False
) -> Likelihood:
    """Adds a fallback to a model, in which every window is as likely as any other (§5.5).

    Where the model fails, the labels' likelihoods become equal, which leaves a field free to
    decide there (§5.6).

    Args:
        model: The model that may fail.
        failure: The prior probability that the model does not hold in a window.
        keep_prior: Whether the fallback uses the model's label prior. Otherwise it uses a uniform
            prior, as published, which favours whichever family has the most labels.
    """
    ones = np.ones(len(model.labels))
    fallback = replace(
        model,
        log_scale=np.array(log_ignorance(model)),
        relative=ones,
        prior=model.prior if keep_prior else Prior(model.labels, ones / len(ones)),
        weight=model.weight * failure / (1 - failure),
    )
    return mix([model, fallback])


@node(halo=0)
def model_fit(model: Likelihood, *, failure: Probability = 1e-3) -> ProbabilityMap:
    """The probability that the model, and not the fallback of `max_entropy`, explains a pixel.

    Args:
        model: The model whose fit is measured.
        failure: The prior probability that the model does not hold in a window.
    """
    head_start = math.log((1 - failure) / failure) - log_ignorance(model)
    odds = (
        np.exp(np.clip(model.log_scale + np.float32(head_start), -80, 80)) * model.mean_relative()
    )
    return ProbabilityMap(odds / (1 + odds))


@node(halo=0, labels="model")
def extend_window(
    model: Likelihood,
    *,
    to: list[OddInt],
    failure_rate: Probability = 0.01,
    sigma: PositiveFloat | None = None,
    margin: NonNegativeFloat = MARGIN,
) -> Likelihood:
    """Extends a model to a larger window, assuming that it fails in the added pixels (§5.7).

    `combine` extends windows by itself. This node gives the published form, and other choices.

    Args:
        model: The model of the smaller window.
        to: The side of the larger window. If several are listed, the largest is used. A model whose
            window is already that large is left as it is.
        failure_rate: The probability that the model fails in one pixel. An extended model's
            weight is multiplied by the probability that it fails in some unseen pixel.
        sigma: The noise level. Without it an unseen pixel has density 1/levels, as published,
            which favours large windows heavily. With it the pixel has the greatest entropy that
            the noise's variance allows, plus `margin`.
        margin: The extra cost of each unseen pixel, in nats. It applies only with `sigma`.
    """
    support = max(to, default=0) ** 2
    unseen = support - model.support
    if unseen <= 0:
        return model
    entropy = unseen_entropy(model.levels, sigma, margin)
    return replace(
        model,
        log_scale=model.log_scale - np.float32(unseen * entropy),
        support=support,
        weight=model.weight * (1 - (1 - failure_rate) ** unseen),
    )
