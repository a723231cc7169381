"""Isolated points from evidence that spreads over several pixels."""

import numpy as np

from graphvision import Evidence, Explanation, InputError, LabelRatios, Labels, node
from graphvision_nodes.labels import NONE

_FAINTEST = 10.0  # a peak whose likelihood ratio is lower is never reported


def check_background(evidence: Labels) -> None:
    if len(evidence) < 2 or evidence[0] != NONE:
        raise InputError(f"needs the label {NONE} and then others, but has {', '.join(evidence)}")


def _explain_peak(result: LabelRatios) -> Explanation:
    if not (ratio := float(result.relative[1:].max() / result.relative[0].item())):
        return Explanation("Not a peak: the evidence is stronger at a neighbour, or weak here.")
    return Explanation(f"A peak. The pixels around it have a likelihood ratio of {ratio:.3g}.")


@node(halo=1, labels="evidence", check=check_background, explain=_explain_peak, dims=(2, 3))
def peak(evidence: Evidence) -> LabelRatios:
    """Evidence that a point lies within a pixel of each peak of its evidence; 0 elsewhere.

    A point has one position, so the likelihood ratios of neighbouring pixels are summed at their
    maximum. This is to points what `crest` is to curves.

    Args:
        evidence: Evidence over "none", followed by each kind of point that may be centred on a
            pixel.
    """
    from graphvision_nodes.ops.peaks import local_maxima, neighbours

    check_background(evidence.labels)
    flat = evidence.relative.reshape(len(evidence.labels), -1)
    none, relative = flat[0].clip(1e-30), np.zeros_like(flat)
    sites = local_maxima((flat[1:].sum(0) / none).reshape(evidence.extent), _FAINTEST)
    around, inside = neighbours(sites, evidence.extent)
    relative[0], relative[1:, sites] = 1, (flat[1:, around] * (inside / none[around])).sum(1)
    return LabelRatios(relative.reshape(evidence.relative.shape), evidence.prior)
