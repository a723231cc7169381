"""Discounting the false edges that run along the glow of a true one."""

import math
from dataclasses import replace

from graphvision import Image, Likelihood, node
from graphvision_nodes.fitted import Coefficients, Stated
from graphvision_nodes.labels import direction_vectors

_COEFFICIENTS = Coefficients("disc-edges", "single")


@node(
    halo=3,
    labels="evidence",
    check=lambda evidence, coefficients: (direction_vectors(evidence), _COEFFICIENTS(coefficients)),
    fit=_COEFFICIENTS.fit,
)
def discount_flanks(
    evidence: Likelihood, image: Image, *, coefficients: Stated = None
) -> Likelihood:
    """Makes a boundary less likely where the image has a steeper rise two pixels across it.

    Optics surround a bright object with a glow. A window that only grazes the glow mistakes it for
    a faint edge, which would double the object's outline.

    Args:
        evidence: A model with oriented boundary labels.
        image: An image with noise of variance 1. Only its first channel is used.
        coefficients: The discount's constants by name, as `graphvision fit` gives them. The shipped
            ones are the default.
    """
    from graphvision_nodes.detectors._flanks import discounted

    directions = direction_vectors(evidence.labels)
    margin, power = (math.exp(_COEFFICIENTS(coefficients)[n]) for n in ("log_margin", "log_power"))
    relative = discounted(evidence.relative, image.floats()[0], directions, margin, power)
    return replace(evidence, relative=relative)
