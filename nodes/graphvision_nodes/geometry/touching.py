"""Objects that touch: cut a region at every neck, then undo the cuts that lack evidence."""

from typing import NamedTuple

import numpy as np

from graphvision import Array, Image, LabelMap, node
from graphvision_nodes.geometry.borders import cracks, mean_by, sums_by
from graphvision_nodes.geometry.merging import Seams, agglomerate
from graphvision_nodes.geometry.shapes import ellipse_misfit, moments

_RIPPLE = 0.3  # pixels: how much the depth of a digitised shape varies by chance


class Pieces(NamedTuple):
    """Regions cut up, with the arguments of `agglomerate`."""

    labels: Array
    regions: Array
    pairs: Array
    seams: Array


@node
def split_touching(
    regions: LabelMap,
    surface: Image,
    *,
    weights: tuple[float, float, float, float] = (3.0, -0.85, 3.18, -13.75),
) -> LabelMap:
    """Divide each region into the objects that it holds.

    Two pieces are two objects if they meet at a narrow neck or along a valley of brightness, and
    each is close to an ellipse. So a ring, a cross or a bent part stays whole.

    Args:
        weights: The log odds of two objects: a constant, then the factors of neck width, valley
            depth and the pieces' misfit to ellipses. `benchmarks/regions_fit.py` fits them.
    """
    pieces = cut(regions.values, surface.grey())
    new = agglomerate(*pieces[1:], lambda seams: np.dot(weights, seam_features(seams)))
    return LabelMap(new[pieces.labels])


def basins(labels: Array, relief: Array | float = 0.0, dip: float = _RIPPLE) -> tuple[Array, Array]:
    """Cut regions into one piece for each summit of depth plus `relief`; also give the depth."""
    from scipy import ndimage

    from graphvision_nodes.geometry._flooding import depths, summits

    depth = np.empty(labels.shape, np.float32)
    depths(np.ascontiguousarray(labels, np.int32), depth)
    height = np.pad(ndimage.gaussian_filter(depth, 1, truncate=2) + relief, 1).ravel()
    padded = np.pad(labels.astype(np.int32), 1)
    inside = np.flatnonzero(padded).astype(np.int32)
    order = inside[np.argsort(-height[inside])]
    top = np.empty(padded.size, np.int32)
    summits(order, height, padded.ravel(), padded.shape[1], dip, top)
    pieces = np.zeros(padded.size, np.int32)
    peaks = inside[top[inside] == inside]
    pieces[peaks] = np.arange(1, len(peaks) + 1)
    pieces[inside] = pieces[top[inside]]
    return np.ascontiguousarray(pieces.reshape(padded.shape)[1:-1, 1:-1]), depth


def cut(labels: Array, grey: Array) -> Pieces:
    """Cut at every neck and valley."""
    inner, outer = cracks(labels)
    drops = np.nan_to_num(grey.flat[inner] - grey.flat[outer])
    drop = mean_by(labels.flat[inner], drops, labels.max() + 1).astype(np.float32)
    # In units of its outline's slope, any object is a hill, and its height is a length.
    relief = np.nan_to_num(grey * np.divide(1, drop, out=0 * drop, where=drop != 0)[labels])
    pieces, depth = basins(labels, relief)
    y, x = np.nonzero(pieces)
    quantities = [*moments(y, x), relief[y, x], depth[y, x]]
    inner, outer = cracks(pieces)
    within = labels.flat[inner] == labels.flat[outer]
    inner, outer = inner[within], outer[within]
    return Pieces(
        pieces,
        sums_by(pieces[y, x], quantities, pieces.max() + 1),
        np.array([pieces.flat[inner], pieces.flat[outer]]),
        np.array([np.ones(len(inner)), relief.flat[inner], depth.flat[inner]]),
    )


def seam_features(seams: Seams) -> Array:
    """What `split_touching` weighs: (4, seams)."""
    sides = np.array([seams.smaller, seams.larger])
    relief, depth = (sides[:, 6:] / sides[:, :1]).min(0)
    seam_relief, seam_depth = seams.seam[1:] / seams.seam[0]
    misfit = np.average([ellipse_misfit(side) for side in sides], 0, sides[:, 0])
    return np.array(
        [np.ones_like(depth), seam_depth / depth, np.arcsinh(relief - seam_relief), misfit]
    )
