"""Closed outlines: the level lines of a surface along which boundary evidence adds up."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Evidence,
    Image,
    LabelMap,
    NonNegativeFloat,
    node,
    parallel_map,
)
from graphvision_nodes.ops.borders import cracks, grown, log_ratio, mean_by, ranked

_HOLE_STRENGTH = 0.8


@node(memory=110)
def closed_outlines(
    surface: Image,
    evidence: Evidence,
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
    from graphvision_nodes.ops.filters import gradient
    from graphvision_nodes.regions._level_sets import best_level_sets, outline_changes

    height = np.pad(np.ascontiguousarray(surface.grey()), 1, constant_values=np.nan)
    ratio = np.pad(log_ratio(evidence), 1)
    # A crack stands for as much of a level line's length as it faces up the slope.
    gain = abs(gradient(height)) + np.float32(1e-9)
    gain *= ratio / (2 * np.sqrt(gain[0] ** 2 + gain[1] ** 2))
    changes = np.empty_like(gain)
    outline_changes(height, gain, changes)
    frame = np.zeros(height.shape, np.int8)
    frame[[1, -2]] += 1
    frame[:, [1, -2]] += 1
    rising = ranked(height, ~np.isnan(height))

    def outlines(dark: bool) -> Array:
        order = rising if dark else rising[::-1].copy()
        labels = np.zeros(height.shape, np.int32)
        steps = changes[int(dark)].take(order), frame.take(order)
        best_level_sets(order, *steps, height.shape[1], cost, labels.ravel())
        return labels

    if polarity == "any":
        bright, dark = parallel_map(outlines, [False, True])
        found = _reconciled(bright, dark, ratio, np.isnan(height))
    else:
        found = outlines(polarity == "dark")
    return LabelMap(np.ascontiguousarray(found[1:-1, 1:-1]))


def _reconciled(bright: Array, dark: Array, ratio: Array, missing: Array) -> Array:
    """Where bright and dark regions claim the same boundaries, keep the better-supported kind."""
    from scipy import ndimage

    if not (bright.any() and dark.any()):
        total: Array = bright + dark
        return total
    disputes, count = ndimage.label(grown((bright > 0) | (dark > 0), 1))

    def rim(labels: Array) -> tuple[Array, Array]:
        """The dispute that each region is in, and each dispute's evidence on such outlines."""
        inner, outer = cracks(labels)
        inner, outer = (side[labels.take(inner) > 0] for side in (inner, outer))
        strength = ratio.take(inner) + ratio.take(outer)
        strength = np.where(missing.take(outer), -abs(strength), strength)
        dispute = np.zeros(labels.max() + 1, int)
        dispute[labels.take(inner)] = disputes.take(inner)
        return dispute, np.bincount(disputes.take(inner), strength, count + 1)

    (of_bright, for_bright), (of_dark, for_dark) = rim(bright), rim(dark)
    is_dark = for_dark > for_bright
    kept = np.r_[~is_dark[of_bright], is_dark[of_dark]] & (np.r_[of_bright, of_dark] > 0)
    new = np.cumsum(kept, dtype=np.int32) * kept
    chosen: Array = new.take(bright) + new[len(of_bright) :].take(dark)
    return chosen


@node
def fill_false_holes(regions: LabelMap, surface: Image, evidence: Evidence) -> LabelMap:
    """Fill the gaps within a region that are mere texture, such as a nucleus's nucleoli.

    A hole stays if its outline has about as much evidence as the region's, or if it is unobserved.
    """
    from scipy import ndimage

    labels = np.pad(regions.values, 1)
    gaps, count = ndimage.label(labels == 0, np.ones((3, 3)))
    if count == 1:
        return regions
    gaps = np.ascontiguousarray(gaps[1:-1, 1:-1])
    inner, outer = cracks(regions.values)
    strength = log_ratio(evidence, inner) + log_ratio(evidence, outer)
    region, gap = regions.values.take(inner), gaps.take(outer)
    owner = np.zeros(count + 1, np.int32)
    owner[gap] = region
    of_region = mean_by(region, strength, labels.max() + 1)[owner]
    owner[mean_by(gap, strength, count + 1) > _HOLE_STRENGTH * of_region] = 0
    owner[gap[owner[gap] != region]] = 0  # between two regions
    owner[:2] = owner[gaps[np.isnan(surface.grey())]] = 0  # gap 1 holds the padding
    return LabelMap(regions.values + owner.take(gaps))


@node(halo=lambda radius: 2 * radius)
def trim_regions(regions: LabelMap, *, radius: Annotated[int, Field(ge=0, le=32)] = 2) -> LabelMap:
    """Remove slivers, such as those that run along the glow of a brighter neighbour.

    Args:
        radius: What stays is covered by discs of this radius that fit within the regions.
    """
    return LabelMap(regions.values * grown(~grown(regions.values == 0, radius), radius))
