"""Closed outlines: the level lines of a surface along which boundary evidence adds up."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from graphvision import Array, Image, LabelMap, Likelihood, NonNegativeFloat, node, parallel_map
from graphvision_nodes.geometry.borders import cracks, grown, log_ratio, mean_by, renumbered
from graphvision_nodes.geometry.surfaces import gradient

_HOLE_STRENGTH = 0.8


@node
def closed_outlines(
    surface: Image,
    evidence: Likelihood,
    *,
    polarity: Literal["any", "bright", "dark"] = "any",
    cost: NonNegativeFloat = 10.0,
) -> LabelMap:
    """The regions whose outlines together have the greatest likelihood of being boundaries.

    Every level line of the surface is a candidate, so each object gets a threshold of its own,
    and its outline is closed even where the evidence lapses.

    Args:
        evidence: From any detector with the label "boundary".
        polarity: Whether objects are brighter or darker than what surrounds them.
        cost: The prior log odds against one more region.
    """
    from graphvision_nodes.geometry._flooding import best_level_sets

    height = np.pad(surface.grey(), 1, constant_values=np.nan)
    ratio = np.pad(log_ratio(evidence), 1)
    missing = np.isnan(height)
    pixels = np.flatnonzero(~missing).astype(np.int32)
    rising = pixels[np.argsort(height.ravel()[pixels])]
    # A crack stands for as much of a level line's length as it faces up the slope.
    facing = abs(gradient(height)) + np.float32(1e-9)
    gain = (facing * (ratio / 2 / np.sqrt((facing**2).sum(0)))).reshape(2, -1)

    def outlines(order: Array) -> Array:
        labels = np.zeros(height.shape, np.int32)
        best_level_sets(order, gain, missing.ravel(), height.shape[1], cost, labels.ravel())
        return labels

    if polarity == "any":
        bright, dark = parallel_map(outlines, [rising[::-1].copy(), rising])
        found = _reconciled(bright, dark, ratio, missing)
    else:
        found = outlines(rising if polarity == "dark" else rising[::-1].copy())
    return LabelMap(np.ascontiguousarray(found[1:-1, 1:-1]))


def _reconciled(bright: Array, dark: Array, ratio: Array, missing: Array) -> Array:
    """Where bright and dark regions claim the same boundaries, keep the better-supported kind."""
    from scipy import ndimage

    if not (bright.any() and dark.any()):
        total: Array = bright + dark
        return total
    disputes, count = ndimage.label(grown((bright > 0) | (dark > 0), 1))

    def support(labels: Array) -> Array:
        inner, outer = cracks(labels)
        inner, outer = inner[labels.flat[inner] > 0], outer[labels.flat[inner] > 0]
        strength = ratio.flat[inner] + ratio.flat[outer]
        strength[missing.flat[outer]] = -abs(strength[missing.flat[outer]])
        return np.bincount(disputes.flat[inner], strength, count + 1)

    is_dark = (support(dark) > support(bright))[disputes]
    return renumbered(np.where(is_dark, dark + (dark > 0) * bright.max(), bright))


@node
def fill_false_holes(regions: LabelMap, surface: Image, evidence: Likelihood) -> LabelMap:
    """Fill the gaps within a region that are mere texture, such as a nucleus's nucleoli.

    A hole stays if its outline has about as much evidence as the region's, or if it is unobserved.
    """
    from scipy import ndimage

    labels = np.pad(regions.values, 1)
    gaps, count = ndimage.label(labels == 0, np.ones((3, 3)))
    if count == 1:
        return regions
    inner, outer = cracks(labels)
    ratio = np.pad(log_ratio(evidence), 1)
    strength = ratio.flat[inner] + ratio.flat[outer]
    region, gap = labels.flat[inner], gaps.flat[outer]
    owner = np.zeros(count + 1, np.int32)
    owner[gap] = region
    of_region = mean_by(region, strength, labels.max() + 1)[owner]
    owner[mean_by(gap, strength, count + 1) > _HOLE_STRENGTH * of_region] = 0
    owner[gap[owner[gap] != region]] = 0  # between two regions
    gaps = gaps[1:-1, 1:-1]
    owner[:2] = owner[gaps[np.isnan(surface.grey())]] = 0  # gap 1 holds the padding
    return LabelMap(regions.values + owner[gaps])


@node(halo=lambda radius: 2 * radius)
def trim_regions(regions: LabelMap, *, radius: Annotated[int, Field(ge=0, le=32)] = 2) -> LabelMap:
    """Remove slivers, such as those that run along the glow of a brighter neighbour.

    Args:
        radius: What stays is covered by discs of this radius that fit within the regions.
    """
    return LabelMap(regions.values * grown(~grown(regions.values == 0, radius), radius))
