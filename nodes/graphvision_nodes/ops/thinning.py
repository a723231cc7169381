"""Non-maximum suppression: thinning a ridge of strength to a curve one pixel wide."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import bordered, contiguous
from graphvision_nodes.ops.simd import LANES, Vector, load, where


def non_maximum_suppression(strength: Array, cosine: Array, tie: float = 0.0) -> Array:
    """Where a ridge is highest across its direction, as an (H, W) mask. The frame has no crests.

    Comparing along the axis nearer the normal leaves curves one pixel wide, with no staircase.

    Args:
        cosine: cos 2θ of the ridge's direction, or any multiple of it.
        tie: Differences up to this are ties, which the upper or left pixel wins.
    """
    result = np.empty(strength.shape, np.bool_)
    _suppress(bordered(strength, 1, np.inf), contiguous(cosine), tie, result)
    return result


@inlined
def across(plane: Array, at: int, is_level: Vector, offset: int) -> Vector:
    """The value so many rows away where a ridge is nearer level, and else so many columns."""
    return where(is_level, load(plane, at + offset * plane.shape[1]), load(plane, at + offset))


@inlined
def is_crest(here: Vector, before: Vector, after: Vector, tie: float) -> Vector:
    return (here > before + tie) & (here + tie >= after)


@kernel
def _suppress(strength: Array, cosine: Array, tie: float, result: Array) -> None:
    height, width = result.shape
    for y in range(height):
        for x in range(0, width, LANES):
            at = (y + 1) * strength.shape[1] + x + 1
            is_level = simd.load_first(cosine, y * width + x, width - x) > 0.0
            before, after = across(strength, at, is_level, -1), across(strength, at, is_level, 1)
            crest = is_crest(load(strength, at), before, after, tie)
            simd.store_first(result, y * width + x, crest, width - x)
