"""What grey levels add to edges: telling an object that is partly hidden from a look-alike."""

import numpy as np

from graphvision import Array
from graphvision_nodes.matching.edgels import Edgels
from graphvision_nodes.matching.outlines import Outline

_SAME_GREY = 0.2  # of the object's contrast


def uncovered(inner: Array, outer: Array, seen: Array) -> Array:
    """How nearly the grey within the outline is the ground's, and the object's own: each 0 to 1.

    Either means that nothing there hides the edge. All arrays are (poses, points), and the two
    greys are averages over the points that are `seen`.
    """
    known = ~np.isnan(inner + outer)
    inner, outer = np.where(known, inner, 0), np.where(known, outer, 0)
    weights = seen * known
    weights /= weights.sum(1, keepdims=True) + 1e-9
    ground, own, contrast = (
        (weights * grey).sum(1, keepdims=True) for grey in (outer, inner, abs(inner - outer))
    )
    departures = abs(inner - np.stack([ground, own])) / (_SAME_GREY * contrast + 1e-9)
    alike: Array = known * np.exp(-0.5 * np.minimum(departures, 9) ** 2)
    return alike


def capped(costs: Array, cap: float) -> Array:
    """Scale each pose's costs to allow for a chance of exp(-cap) that they do not apply."""
    total = costs.sum(-1, keepdims=True) + 1e-9
    scaled: Array = costs / total * (np.logaddexp(-cap, 0) - np.logaddexp(-cap, -total))
    return scaled


def resemblance(edgels: Edgels, outline: Outline, places: Array, turns: Array) -> Array:
    """The size of the correlation between the template's picture and the image, at each pose."""
    from scipy import ndimage

    assert outline.look is not None
    points, greys = outline.look
    at = places[:, None] + turns[:, None] * (points - outline.pivot) / edgels.reduction
    found = ndimage.map_coordinates(edgels.smooth, [at.imag, at.real], order=0, cval=np.nan)
    known = ~np.isnan(found)
    pair = np.stack([np.where(known, found, 0), known * greys])
    pair -= known * (pair.sum(2, keepdims=True) / np.maximum(known.sum(1, keepdims=True), 1))
    size: Array = abs(pair.prod(0).sum(1)) / (np.linalg.norm(pair, axis=2).prod(0) + 1e-9)
    return size
