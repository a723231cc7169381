"""Single pixels that a sensor got wrong."""

import numpy as np

from graphvision import Array, Image, NonNegativeFloat, PositiveFloat, node
from graphvision_nodes.preprocess.sampling import BLOCK

_MOST_BLOCKS = 128


def spikes_in(blocks: Array) -> Array:
    """How far each inner pixel of a sample of 8×8 blocks lies beyond all its four neighbours."""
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
    """Replaces outliers, such as hot pixels or salt and pepper, by their neighbours' level.

    The range of the eight neighbours is taken without the highest and the lowest, which may be
    outliers too. A pixel is an outlier if it lies beyond that range by more than twice the range's
    width plus `margin`. Optics spread even a point of light over its neighbours, so a real spot
    stays.

    Args:
        image: The image to repair. Each channel is repaired separately.
        margin: The least distance of an outlier from its neighbours' range, in the image's units.
            The default suits a standardised image.
        expected: The share of outliers, as from `estimate_noise`. At 0 the image is left as it is,
            which saves time and may miss a rare one.
    """
    from graphvision_nodes.preprocess._hot_pixels import repaired

    return image.with_channels(repaired(image.floats(), margin)) if expected else image
