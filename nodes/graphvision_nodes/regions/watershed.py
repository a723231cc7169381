"""Splitting a foreground mask into separate objects."""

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

_MARGIN = 32  # pixels around an object that are searched for a neighbour's peak


@node(samples=True, memory=40, fit=Fit(("dip",), shared=True), dims=(2, 3))
def watershed(
    height: Map, within: Mask, image: Image | None = None, *, dip: NonNegativeFloat = 0.25
) -> LabelMap:
    """Divides a mask into one region for each peak of a surface.

    Args:
        height: A surface that is high inside objects and low between them, such as the probability
            of an interior.
        within: The pixels to divide. All others are the background.
        image: If connected, its unobserved areas become background too. Dead pixels and columns
            do not.
        dip: The prominence that a peak needs: every path to a higher one must descend by more than
            this.
    """
    from graphvision_nodes.ops.gaps import wide_gaps
    from graphvision_nodes.ops.watershed import basins

    def find(height: Map, within: Mask, image: Image | None) -> LabelMap:
        inside: Array = within.values
        if image and (missing := np.isnan(image.grey())).any():
            inside = inside & ~wide_gaps(missing)
        return LabelMap(basins(height.values, inside, dip))

    return label_blocks(find, height, within, image, margin=_MARGIN)
