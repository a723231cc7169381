"""Growing regions, which keep their numbers: by a fixed width, or as far as the evidence goes."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from graphvision import Array, Image, LabelMap, ProbabilityMap, label_blocks, node
from graphvision_nodes.ops.borders import cracks
from graphvision_nodes.ops.strips import looked_up
from graphvision_nodes.regions.outlines import Regions

_SUMMIT = 0.1  # how far below its greatest probability a piece's summit reaches
_MARGIN = 64  # pixels around an object that are searched for a rival's seed


def _seen(image: Image | None) -> Array:
    return np.asarray(image is None or ~np.isnan(image.grey()))


@node(halo=lambda width: math.ceil(width))
def expand_regions(
    regions: LabelMap,
    image: Image | None = None,
    *,
    width: Annotated[float, Field(ge=0, le=200)] = 5.0,
) -> Regions:
    """Adds a ring to each region. A pixel that several could take goes to the nearest.

    Args:
        regions: The regions, which keep their numbers. 0 is the background.
        image: If connected, the rings leave out its unobserved pixels.
        width: The ring's width in pixels.
    """
    from skimage.segmentation import expand_labels

    return Regions(expand_labels(regions.values, width) * ((regions.values > 0) | _seen(image)))


def _fill_holes(labels: Array, allowed: Array) -> None:
    """Each object takes the allowed background that it alone encloses."""
    from scipy import ndimage

    gaps, count = ndimage.label(np.pad(labels, 1) == 0)
    inner = gaps[(slice(1, -1),) * labels.ndim]
    one, other = cracks(labels)
    gap, beside = inner.ravel()[one], labels.ravel()[other]
    owners = np.zeros(count + 1, labels.dtype)
    owners[gap] = beside
    owners[gap[owners[gap] != beside]] = 0
    owners[[0, gaps.flat[0]]] = 0  # the objects, and what reaches the frame
    labels += looked_up(owners, inner) * allowed


class _Grown(NamedTuple):
    renumbered: LabelMap
    by_seed: Regions


@node(samples=True, memory=60, dims=(2, 3))
def grow_regions(
    seeds: LabelMap,
    interior: ProbabilityMap,
    within: LabelMap,
    image: Image | None = None,
    *,
    barrier: Annotated[float, Field(ge=0, le=50)] = 5.0,
) -> Regions:
    """Grows each seed into its object. A pixel goes to the seed with the cheapest path to it.

    Paths are cheap inside objects and dear across their rims, so seeds meet at a rim if there is
    one, and half way otherwise. Holes are filled.

    Args:
        seeds: Such as nuclei, or a user's clicks. Each object holds its seed, and has its number.
        interior: The probability of an object's interior.
        within: Candidate objects, as from `watershed`. Paths stay inside them. One that holds no
            seed grows from its summit and becomes background, so that it joins no neighbour.
        image: If connected, no path enters its unobserved pixels.
        barrier: The log of how many times dearer a step is on a rim than in an interior.
    """
    from graphvision_nodes.ops.propagation import propagated

    def find(
        seeds: LabelMap, interior: ProbabilityMap, within: LabelMap, image: Image | None
    ) -> _Grown:
        is_seed, seen = seeds.values > 0, _seen(image)
        pieces, last = within.values * seen, seeds.values.max()
        summits = np.zeros(pieces.max() + 1, np.float32)
        np.maximum.at(summits, pieces.ravel(), interior.values.ravel())
        summits[0] = summits[pieces[is_seed]] = np.inf
        rivals = interior.values > summits[pieces] - _SUMMIT
        cost = np.where((pieces > 0) | is_seed, np.exp(-barrier * interior.values), np.inf)
        grown = propagated(np.where(rivals, last + 1, seeds.values), cost)
        grown[grown > last] = 0
        _fill_holes(grown, seen)
        return _Grown(LabelMap(grown), Regions(grown))

    return label_blocks(find, seeds, interior, within, image, margin=_MARGIN).by_seed
