"""Thin curves from a boundary posterior: its crests, and a field along them."""

import math

import numpy as np

from graphvision import Likelihood, PositiveFloat, Posterior, Prior, node
from graphvision_nodes.fitted import CONSTANTS, log_contrast
from graphvision_nodes.labels import boundary_angles, boundary_labels, doubled_angles

HOP, HOPS = 4, 3  # pixels between neighbours on a chain, and neighbours to each side
# What a crest is judged by: the probability in the three pixels across it and in the middle one,
# how well the directions agree, the probability to each side and along it, and the windows' fit.
CUES = (
    "mass", "log_mass", "peak", "log_peak", "alignment",
    "lower_near", "higher_near", "lower_far", "higher_far", "lower_along", "higher_along", "fit",
)  # fmt: skip
_EVEN = Prior(boundary_labels(0), np.array([0.5, 0.5]))


@node(halo=4, labels=boundary_labels(0), check=lambda belief: boundary_angles(belief))
def crest(belief: Posterior, evidence: Likelihood, *, contrast: PositiveFloat = 20.0) -> Likelihood:
    """Evidence that a boundary lies within a pixel of each crest of the probability; 0 elsewhere.

    A faint boundary's probability spreads over two or three pixels, so that none is likely on its
    own. The crest gathers it. The constants are fitted together with those of `link_curves`.

    Args:
        belief: The oriented posterior.
        evidence: From `disc_edges`, for how well its windows fit.
        contrast: The spread of the scene's levels, in units of the noise.
    """
    from graphvision_nodes.fields._crests import crest_odds

    fitted = CONSTANTS["crest"]
    bias = fitted["bias"] + fitted["log_contrast"] * log_contrast(contrast)
    directions = doubled_angles(boundary_angles(belief.labels))
    weights = [bias, *(fitted[cue] for cue in CUES)]
    relative = crest_odds(belief.probabilities, evidence.log_scale, directions, weights)
    return Likelihood(np.zeros(belief.extent, np.float32), relative, _EVEN, support=0)


@node(halo=HOPS * (HOP + 1) + 1, labels="evidence", check=lambda belief: boundary_angles(belief))
def link_curves(evidence: Likelihood, belief: Posterior) -> Posterior:
    """A Markov chain along each crest, in which boundaries tend to go on.

    From each crest pixel, it follows the boundary's direction for three hops of four pixels each
    way, and passes exact messages back along that chain. A faint stretch between strong ones
    rises, and a short fleck falls.

    Args:
        evidence: From `crest`.
        belief: The oriented posterior, which gives the directions.
    """
    from graphvision_nodes.fields._crests import linked

    fitted = CONSTANTS["link_curves"]
    couplings = [math.exp(fitted[name]) for name in ("log_joined", "log_ended", "log_gap")]
    directions = doubled_angles(boundary_angles(belief.labels))
    probabilities = linked(evidence.relative, belief.probabilities, directions, couplings)
    return Posterior(evidence.labels, probabilities)
