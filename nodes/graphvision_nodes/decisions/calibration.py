"""Correcting the probabilities of `disc_edges`, which averaging over windows leaves too soft."""

from graphvision import PositiveFloat, ProbabilityMap, node
from graphvision_nodes.fitted import Coefficients, Stated, log_contrast

_COEFFICIENTS = Coefficients("disc-edges", "probability")


@node(halo=1, check=_COEFFICIENTS, fit=_COEFFICIENTS.fit)
def calibrate_boundaries(
    probability: ProbabilityMap, *, contrast: PositiveFloat = 20.0, coefficients: Stated = None
) -> ProbabilityMap:
    """Boundary probabilities that match observed frequencies, from those of `disc_edges`.

    It is a logistic regression on a pixel's probability and the largest beside it, fitted on
    generated scenes. A boundary pixel is one that takes at least 1% of its light from a second
    object.

    Args:
        probability: The probability of a boundary, from the evidence of `disc_edges`.
        contrast: The spread of the scene's levels, in units of the noise.
        coefficients: The regression's coefficients by name, as `graphvision fit` gives them. The
            shipped ones are the default.
    """
    from graphvision_nodes.decisions._calibration import calibrated

    fitted = _COEFFICIENTS(coefficients)
    bias = fitted["bias"] + fitted["log_contrast"] * log_contrast(contrast)
    weights = fitted["log_odds"], fitted["probability"], fitted["neighbourhood"]
    return ProbabilityMap(calibrated(probability.values, bias, *weights))
