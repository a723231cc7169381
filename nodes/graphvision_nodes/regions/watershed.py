"""Dividing what was decided to be object into separate objects."""

import numpy as np

from graphvision import (
    Array,
    Fit,
    Image,
    LabelMap,
    Map,
    Mask,
    NonNegativeFloat,
    label_blocks,
    node,
)

_MARGIN = 32  # around an object, in which a neighbour's summit is looked for


@node(samples=True, memory=40, fit=Fit(("dip",)), dims=(2, 3))
def watershed(
    height: Map, within: Mask, image: Image | None = None, *, dip: NonNegativeFloat = 0.25
) -> LabelMap:
    """Divide a mask into one region for each summit of a surface.

    Args:
        height: High inside objects and low between them, as the probability of an interior is.
        within: The pixels to divide. All others are the background.
        image: Its unobserved pixels are left out too.
        dip: A summit counts only if every path to a higher one descends by more than this.
    """
    from graphvision_nodes.ops.watershed import basins

    def find(height: Map, within: Mask, image: Image | None) -> LabelMap:
        inside: Array = within.values if image is None else within.values & ~np.isnan(image.grey())
        return LabelMap(basins(height.values, inside, dip))

    return label_blocks(find, height, within, image, margin=_MARGIN)
