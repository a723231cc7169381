"""One grey channel in unit noise."""

import numpy as np

from graphvision import Image, PositiveInt, node
from graphvision_nodes.preprocess.noise import estimate_noise
from graphvision_nodes.preprocess.standardise import standardise


@node(memory=42)
def standard_grey(image: Image, *, patches: PositiveInt = 16) -> Image:
    """The mean of the channels, scaled so that its noise has variance 1.

    Args:
        image: A grey or colour image of any bit depth.
        patches: The number of patches along each side that the noise is estimated from. Fewer are
            quicker.
    """
    grey = image.with_channels(image.grey(np.float64)[None]) if image.is_colour else image
    return standardise(grey, estimate_noise(grey, patches=patches).noise)
