"""Discounting the false edges that run along the glow of a true one."""

import math
from dataclasses import replace

from graphvision import Image, Likelihood, node
from graphvision_nodes.fitted import CONSTANTS
from graphvision_nodes.labels import direction_vectors


@node(halo=3, labels="evidence", check=lambda evidence: direction_vectors(evidence))
def discount_flanks(evidence: Likelihood, image: Image) -> Likelihood:
    """Make a boundary less likely where the picture rises more steeply two pixels across it.

    Optics surround a bright object with a glow. A window that only grazes the glow takes it for a
    faint edge at its rim, which would double the object's outline.

    Args:
        evidence: With oriented labels.
        image: With noise of variance 1. Its first channel is used.
    """
    from graphvision_nodes.detectors._flanks import discounted

    directions = direction_vectors(evidence.labels)
    margin, power = (math.exp(CONSTANTS["discount_flanks"][n]) for n in ("log_margin", "log_power"))
    relative = discounted(evidence.relative, image.floats()[0], directions, margin, power)
    return replace(evidence, relative=relative)
