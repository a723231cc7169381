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


def surface_crests(along_axes: Array) -> Array:
    """Thin a surface to one voxel. Each crest gets the sum of itself and its two neighbours.

    Args:
        along_axes: (3, D, H, W): a strength, shared among z, y and x by their nearness to the
            normal. Their sum is compared along the nearest.
    """
    along_axes = contiguous(along_axes)
    result = np.empty(along_axes.shape[1:], np.float32)
    _suppress_in_volume(
        np.pad(along_axes[0] + along_axes[1] + along_axes[2], 1), along_axes, result
    )
    return result


@inlined
def along_normal(
    padded: Array, at: int, is_z: Vector, is_y: Vector, offset: int, left: int
) -> Vector:
    """The value so many voxels away along the axis that is nearest to the normal."""
    _, height, width = padded.shape
    in_z = simd.load_first(padded, at + offset * height * width, left)
    in_y = simd.load_first(padded, at + offset * width, left)
    return where(is_z, in_z, where(is_y, in_y, simd.load_first(padded, at + offset, left)))


@kernel
def _suppress_in_volume(strength: Array, along_axes: Array, result: Array) -> None:
    depth, height, width = result.shape
    for z in range(depth):
        for y in range(height):
            for x in range(0, width, LANES):
                at, left = (z * height + y) * width + x, width - x
                centre = ((z + 1) * (height + 2) + y + 1) * (width + 2) + x + 1
                in_y = simd.load_first(along_axes, result.size + at, left)
                in_x = simd.load_first(along_axes, 2 * result.size + at, left)
                is_z = simd.load_first(along_axes, at, left) > simd.maximum(in_y, in_x)
                before = along_normal(strength, centre, is_z, in_y > in_x, -1, left)
                after = along_normal(strength, centre, is_z, in_y > in_x, 1, left)
                here = simd.load_first(strength, centre, left)
                total = where(is_crest(here, before, after, 0.0), before + here + after, 0.0)
                simd.store_first(result, at, total, left)
