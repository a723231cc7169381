"""The classical test: the most detections for a stated rate of false alarms (§1.2)."""

import numpy as np

from graphvision import (
    Array,
    Evidence,
    InputError,
    Labels,
    Mask,
    Probability,
    label_indices,
    node,
)
from graphvision_nodes.labels import BOUNDARY


def _split(evidence: Labels, label: str) -> Array:
    chosen = np.isin(np.arange(len(evidence)), label_indices(evidence, label))
    if chosen.all():
        raise InputError(f"every label is {label!r}, so there is nothing to test it against")
    return chosen


def _ratio_and_null(evidence: Evidence, label: str) -> tuple[Array, Array]:
    """The likelihood ratio for the label, and the posterior probability that it is absent."""
    chosen, prior = _split(evidence.labels, label), evidence.prior.probabilities
    prior = prior if evidence.prior.extent else prior.reshape(-1, *[1] * evidence.dims)
    joint = evidence.relative * prior.astype(np.float64)
    present, absent = joint[chosen].sum(0), np.maximum(joint[~chosen].sum(0), 1e-300)
    prior_odds = prior[chosen].sum(0) / prior[~chosen].sum(0)
    return present / absent / prior_odds, absent / (present + absent)


@node(check=_split, memory=192, dims=(2, 3))
def likelihood_ratio_test(
    evidence: Evidence,
    blank: Evidence | None = None,
    *,
    size: Probability = 0.01,
    label: str = BOUNDARY,
) -> Mask:
    """Marks the pixels where a label's likelihood ratio passes a test of a stated size.

    The ratio's distribution without the label comes from the image itself, each pixel counting by
    its posterior probability of lacking the label. The size is therefore only as accurate as the
    model.

    Args:
        evidence: The likelihoods or label ratios from a model.
        blank: The same model's evidence on an image that lacks the label. If given, that
            distribution is measured on it.
        size: The false alarm rate: the fraction of pixels without the label that may be reported.
        label: The label to test for. It includes its refinements.
    """
    ratio, absent = _ratio_and_null(evidence, label)
    null = ratio
    if blank is not None:
        null = _ratio_and_null(blank, label)[0]
        absent = np.ones(null.shape)
    return Mask(ratio > np.quantile(null, 1 - size, weights=absent, method="inverted_cdf"))
