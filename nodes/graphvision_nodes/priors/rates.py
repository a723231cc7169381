"""Estimating how common a rare label is from the image itself (empirical Bayes)."""

import math

import numpy as np

from graphvision import Evidence, Image, PositiveFloat, Prior, node, read_blocks

_ROUNDS, _SETTLED = 40, 1e-3
_COMMONEST = 0.02


@node(samples=True, labels="evidence", memory=40, dims=(2, 3))
def estimate_rates(
    evidence: Evidence, image: Image | None = None, *, fewest: PositiveFloat = 0.005
) -> Prior:
    """Estimates the prior of rare labels from the image itself, by maximum likelihood.

    All labels except the first must be rare. A faint feature is then reported if the image has many
    like it, and in an empty image only a clear one is.

    Args:
        evidence: Evidence from independent pixels, such as the peaks that `peak` leaves.
        image: The image, so that only its observed pixels count.
        fewest: A lower bound on the expected number of each label in the image. It sets the chance
            that noise alone gives a detection.
    """
    found, pixels = [], 0
    for block in read_blocks(evidence, image):
        seen = block.parts[1]
        pixels += np.isfinite(seen.grey()).sum() if seen else math.prod(block.core.shape)
        relative = block.parts[0].relative.reshape(len(evidence.labels), -1)
        relative = relative[:, np.flatnonzero(relative[1:].max(0) > relative[0])].astype(float)
        found.append(relative[1:] / relative[0].clip(1e-37))
    ratios, pixels = np.hstack(found), max(pixels, 1)
    rates = np.full(len(ratios), 1e-3)
    for _ in range(_ROUNDS):  # expectation maximisation
        # Leave one out, so that a feature does not raise its own prior.
        counts = rates * (ratios @ (1 / (1 + rates @ ratios))) - 1
        before, rates = rates, (counts.clip(fewest) / pixels).clip(max=_COMMONEST)
        if abs(rates / before - 1).max() < _SETTLED:
            break
    return Prior(evidence.labels, np.r_[1 - rates.sum(), rates])
