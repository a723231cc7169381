"""The input of a boundary network: independent of offset, and small at any contrast."""

import math
from dataclasses import replace

from graphvision import Image, node

SMOOTHING = 1.0  # pixels, for finding the direction in which the colour changes


@node(halo=math.ceil(3 * SMOOTHING) + 1)
def compressed_gradient(image: Image) -> Image:
    """The vertical and horizontal gradients, with large magnitudes compressed logarithmically.

    It is linear up to a few times the noise, so faint edges still add up along their length. In
    colour it is the gradient of the first channel, mixed with the others wherever those change by
    clearly more than their noise. Differences are one-sided and halved at the frame and at
    unobserved pixels, so neither gives a false edge.

    Args:
        image: An image with independent channels of unit noise, as from `standardise`.
    """
    from graphvision_nodes.preprocess._gradient import compressed

    return replace(image.with_channels(compressed(image.floats())), decorrelated=True)
