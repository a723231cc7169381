"""Single pixels that a sensor got wrong."""

import numpy as np

from graphvision import Array, Image, NonNegativeFloat, PositiveFloat, node
from graphvision_nodes.preprocess.sampling import BLOCK

_MOST_BLOCKS = 128


def spikes_in(blocks: Array) -> Array:
    """How far the inner pixels of some 8×8 blocks lie above or below all four neighbours."""
    # With the blocks along the last axis, each operation runs over long rows.
    chosen = blocks[:: len(blocks) // _MOST_BLOCKS + 1].T.astype(np.float32, order="C")
    cells = chosen.reshape(BLOCK, BLOCK, -1)
    around = cells[:-2, 1:-1], cells[2:, 1:-1], cells[1:-1, :-2], cells[1:-1, 2:]
    middle = cells[1:-1, 1:-1]
    return np.asarray(np.maximum(middle - np.max(around, 0), np.min(around, 0) - middle))


@node(halo=1)
def remove_hot_pixels(
    image: Image, *, margin: PositiveFloat = 6.0, expected: NonNegativeFloat = 1.0
) -> Image:
    """Replace each outlier, such as a hot pixel or salt and pepper, by its neighbours' level.

    The range of the eight neighbours is taken without the highest and the lowest, which may be
    outliers too. A pixel is one if it lies beyond that range by twice the range's width and
    `margin` more. Optics spread even a point of light over its neighbours, so a real spot stays.

    Args:
        image: Each channel is repaired by itself.
        margin: In the image's units; the default suits a standardised image.
        expected: The share of outliers, as from `estimate_noise`. At 0 the image is left as it is,
            which saves time and may miss a rare one.
    """
    from graphvision_nodes.preprocess._hot_pixels import repaired

    return image.with_channels(repaired(image.floats(), margin)) if expected else image
