"""Estimating how common a rare label is from the image itself (empirical Bayes)."""

import math

import numpy as np

from graphvision import Evidence, PositiveFloat, Prior, node, read_blocks

_ROUNDS = 40
_COMMONEST = 0.02


@node(samples=True, labels="evidence", memory=40, dims=(2, 3))
def estimate_rates(evidence: Evidence, *, fewest: PositiveFloat = 0.005) -> Prior:
    """The prior under which the evidence is likeliest, where all labels but the first are rare.

    So a faint feature counts among many like it, and in an empty picture only a clear one does.

    Args:
        evidence: From independent pixels, as at the peaks that `peak` leaves.
        fewest: The least number of each label to expect in the picture. It bounds the chance that
            noise alone gives one.
    """
    found = []
    for block in read_blocks(evidence):
        relative = block.parts[0].relative.reshape(len(evidence.labels), -1)
        relative = relative[:, np.flatnonzero(relative[1:].max(0) > relative[0])].astype(float)
        found.append(relative[1:] / relative[0].clip(1e-37))
    ratios, pixels = np.hstack(found), math.prod(evidence.extent)
    rates = np.full(len(ratios), 1e-3)
    for _ in range(_ROUNDS):  # expectation maximisation
        odds = rates[:, None] * ratios
        # A feature is no reason to expect itself, so one is left out of the count.
        counts = (odds / (1 + odds.sum(0))).sum(1) - 1
        rates = (counts.clip(fewest) / pixels).clip(max=_COMMONEST)
    return Prior(evidence.labels, np.r_[1 - rates.sum(), rates])
