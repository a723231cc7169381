"""A full partition: every pixel belongs to a region, and borders need evidence."""

import numpy as np

from graphvision import Array, LabelMap, Mask, PositiveFloat, ProbabilityMap, node
from graphvision_nodes.ops.borders import cracks, grown, mean_by
from graphvision_nodes.regions.merging import Seams, agglomerate
from graphvision_nodes.regions.objects import Accepted
from graphvision_nodes.regions.touching import basins


@node(memory=85)
def flood_between(edges: Mask, probability: ProbabilityMap) -> LabelMap:
    """Divide the picture along its edges, closing each gap in them at its narrowest.

    Args:
        probability: Of a boundary. Pixels on the edges go to the side that they are nearer in it.
    """
    from skimage import segmentation

    between = ~grown(edges.values, 1)
    if not between.any():
        return LabelMap(np.ones(edges.extent, np.int32))
    seeds = basins(between.astype(np.int32), dip=1.0)
    rim = grown(~between, 1)
    flooded = segmentation.watershed(probability.values, seeds * rim, mask=rim)
    return LabelMap(np.where(between, seeds, flooded).astype(np.int32))


@node
def merge_regions(
    regions: LabelMap, ridge: ProbabilityMap, *, miss_cost: PositiveFloat = 1.0
) -> Accepted:
    """Merge neighbours unless a boundary probably runs between them.

    Also gives, on each region, the mean probability of a boundary along its outline.

    Args:
        ridge: The probability of a boundary, on its crest.
        miss_cost: The cost of missing a boundary, where a false one costs 1.
    """
    labels = regions.values
    inner, outer = cracks(labels)
    pairs = np.array([labels.flat[inner], labels.flat[outer]])
    chance = np.maximum(ridge.values.take(inner), ridge.values.take(outer))
    both = pairs.all(0)

    def advantage(seams: Seams) -> Array:
        gain: Array = seams.seam[1] / seams.seam[0] - 1 / (1 + miss_cost)
        return gain

    areas = np.bincount(labels.ravel())[None]
    new = agglomerate(
        areas, pairs[:, both], np.array([np.ones_like(chance), chance])[:, both], advantage
    )
    outline = new[pairs[0]] != new[pairs[1]]
    probability = mean_by(new[pairs[0, outline]], chance[outline], new.max() + 1)
    return Accepted(
        LabelMap(new[labels]), ProbabilityMap(probability.astype(np.float32)[new][labels])
    )
