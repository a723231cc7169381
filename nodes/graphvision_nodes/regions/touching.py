"""Objects that touch: cut a region at every neck, then undo the cuts that lack evidence."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Image, LabelMap, node
from graphvision_nodes.ops.borders import cracks, mean_by, ranked, sums_by
from graphvision_nodes.regions.merging import Seams, agglomerate
from graphvision_nodes.regions.shapes import ellipse_misfit, moments

SeamWeights: TypeAlias = Annotated[tuple[float, ...], Field(min_length=8, max_length=8)]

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
    weights: SeamWeights = (0.12, 3.44, 2.0, -0.95, 0.71, -9.37, -22.43, 4.79),
) -> LabelMap:
    """Divide each region into the objects that it holds.

    Two pieces are two objects if they differ in brightness or meet along a valley or a short seam,
    and each is closer to an ellipse than their union. So a ring, cross or bent part stays whole.

    Args:
        weights: The log odds of two objects: a constant, then the factors of the valley's depth,
            the step in brightness, the seam's length, the smaller area, and the misfit to an
            ellipse of the better piece, of both and of their union. `benchmarks/regions_fit.py`
            fits them.
    """
    pieces = cut(regions.values, surface.grey())
    new = agglomerate(*pieces[1:], lambda seams: np.dot(weights, seam_features(seams)))
    return LabelMap(new.take(pieces.labels))


def basins(labels: Array, relief: Array | float = 0.0, dip: float = _RIPPLE) -> Array:
    """Cut regions into one piece for each summit of depth plus `relief`."""
    from graphvision_nodes.ops.filters import gaussian
    from graphvision_nodes.regions._flooding import depths, summits

    depth = np.empty(labels.shape, np.float32)
    depths(np.ascontiguousarray(labels, np.int32), depth)
    height = np.pad(gaussian(depth, 1) + relief, 1).ravel()
    padded = np.pad(labels.astype(np.int32), 1)
    order = ranked(-height, padded > 0)
    inside = np.sort(order)
    top = np.empty(padded.size, np.int32)
    summits(order, height, padded.ravel(), padded.shape[1], dip, top)
    pieces = np.zeros(padded.size, np.int32)
    peaks = inside[top[inside] == inside]
    pieces[peaks] = np.arange(1, len(peaks) + 1)
    pieces[inside] = pieces[top[inside]]
    return np.ascontiguousarray(pieces.reshape(padded.shape)[1:-1, 1:-1])


def cut(labels: Array, grey: Array) -> Pieces:
    """Cut at every neck and valley."""
    inner, outer = cracks(labels)
    drops = np.nan_to_num(grey.flat[inner] - grey.flat[outer])
    drop = mean_by(labels.flat[inner], drops, labels.max() + 1).astype(np.float32)
    # In units of its outline's slope, any object is a hill, and its height is a length.
    relief = np.nan_to_num(grey * np.divide(1, drop, out=0 * drop, where=drop != 0)[labels])
    pieces = basins(labels, relief)
    y, x = np.nonzero(pieces > 0)
    quantities = [*moments(y, x), relief[y, x]]
    inner, outer = cracks(pieces)
    within = labels.flat[inner] == labels.flat[outer]
    inner, outer = inner[within], outer[within]
    return Pieces(
        pieces,
        sums_by(pieces[y, x], quantities, pieces.max() + 1),
        np.array([pieces.flat[inner], pieces.flat[outer]]),
        np.array([np.ones(len(inner)), relief.flat[inner]]),
    )


def seam_features(seams: Seams) -> Array:
    """What `split_touching` weighs: (8, seams)."""
    sides = np.array([seams.smaller, seams.larger])
    areas, reliefs, length = sides[:, 0], sides[:, 6] / sides[:, 0], seams.seam[0] / 2
    misfits = np.array([ellipse_misfit(side) for side in sides])
    return np.array(
        [
            np.ones_like(length),
            np.arcsinh(reliefs.min(0) - seams.seam[1] / seams.seam[0]).clip(0),
            np.arcsinh(np.ptp(reliefs, axis=0)),
            length / (2 * np.sqrt(areas[0])),
            np.log(areas[0]).clip(0, 5),
            misfits.min(0),
            np.average(misfits, 0, areas).clip(0, 0.25),
            ellipse_misfit(sides.sum(0)).clip(0, 0.4),
        ]
    )
