"""Choosing among the regions of several scales, object by object."""

import warnings
from collections.abc import Iterator

import numpy as np

from graphvision import (
    Array,
    Image,
    InputError,
    LabelMap,
    PositiveFloat,
    Posterior,
    ProbabilityMap,
    Region,
    join_blocks,
    node,
    read_blocks,
)
from graphvision_nodes.preprocess.resampling import step_between
from graphvision_nodes.regions.acceptance import Accepted
from graphvision_nodes.regions.levels import Level
from graphvision_nodes.regions.outlines import Regions
from graphvision_nodes.regions.selection import painted

SMALLEST = 7.0  # a radius; a finer scale sees a smaller object better
_SPECK, _DWARF, _DWARF_ODDS = 0.5, 0.1, 4
_GAP_MARGIN = 12
_ENOUGH, _UNSURE = 8, 0.5  # regions, and their mean probability


def _worth(level: Level) -> Array:
    """By its width. By area a colony would beat its members, and by count the details would."""
    return np.asarray(level.area**0.5 * level.probability**4)


def _chosen(levels: list[Level], smallest: float) -> list[Array]:
    """For each level, which of its labels to keep. The levels are in order, the finest first."""
    kept = [levels[0].area > 0]
    for index, level in enumerate(levels[1:], 1):
        conflicts = [level.conflicts(finer) for finer in levels[:index]]
        rivals = sum(
            np.bincount(own, (_worth(finer) * is_kept)[other], len(level.area))
            for finer, is_kept, (own, other) in zip(levels, kept, conflicts, strict=False)
        )
        wins = (_worth(level) > rivals) & (level.area > np.pi * (smallest * level.step) ** 2)
        for is_kept, (own, other) in zip(kept, conflicts, strict=True):
            is_kept[other[wins[own]]] = False
        kept.append(wins)
    return kept


def _in_context(area: Array, probability: Array, miss_cost: float, any_size: bool) -> Array:
    """The probabilities given the sizes of the likely regions, and 0 for the specks.

    An unlikely region may be a clump of objects, but not if it is smaller than they are.
    """
    least = 1 / (1 + miss_cost)
    if not (likely := area[probability > least]).size:
        return probability
    is_small = area < _SPECK * np.median(likely)
    if any_size:  # beside large objects, most small regions are their details, or lettering
        is_dwarf = area < _DWARF * np.quantile(likely, 0.5, weights=likely, method="inverted_cdf")
        lowered = probability / (probability + _DWARF_ODDS * (1 - probability))
        probability, is_small = np.where(is_dwarf, lowered, probability), is_small | is_dwarf
    return np.where(is_small & (probability <= least), 0, probability)


def _warn_if_unsure(probability: Array) -> None:
    if len(probability) >= _ENOUGH and probability.mean() < _UNSURE:
        warnings.warn(
            "no model suits this image: most of its regions are probably not whole objects. Label"
            " a few such images, and run `graphvision fit`",
            stacklevel=1,
        )


@node(samples=True, memory=40)
def choose_regions(
    regions: list[LabelMap],
    probabilities: list[ProbabilityMap],
    beliefs: list[Posterior],
    image: Image,
    *,
    smallest: PositiveFloat = SMALLEST,
    miss_cost: PositiveFloat = 1.0,
) -> Accepted:
    """One segmentation from those of a sweep over scales, so that all sizes can share an image.

    A coarse region replaces the finer ones that it meets if it is worth more than they are
    together. So a large object beats its own details, but a colony loses to its members. A region
    of under half the median area is kept only if it is likely. In a sweep, one of under a tenth of
    the area on which a typical pixel lies first has its odds divided by four.

    Args:
        regions: The regions at each scale: that of the image, or of a result of `halve`.
        probabilities: For each scale, the `probability` from `accept_regions`.
        beliefs: For each scale, a posterior over none and object. It places the outlines of
            reduced regions between their pixels.
        image: The image at full size. No region covers its unobserved areas.
        smallest: The least radius of a region, in its own pixels, unless it is of the finest scale.
        miss_cost: A region is likely if its probability is above 1 / (1 + `miss_cost`).
    """
    from graphvision_nodes.ops.gaps import wide_gaps

    if not len(regions) == len(probabilities) == len(beliefs):
        raise InputError("needs as many `probabilities` and `beliefs` as `regions`")
    levels = []
    for each in zip(regions, probabilities, beliefs, strict=True):
        if not (step := step_between(image.extent, each[0].extent)):
            raise InputError(f"regions of the shape {each[0].extent} are of no scale of the image")
        levels.append(Level(*each, step))
    levels.sort(key=lambda level: level.step)
    any_size = sum(level.regions.extent != (1, 1) for level in levels) > 1
    kept = np.hstack(_chosen(levels, smallest))
    area, probability = np.hstack([(level.area, level.probability) for level in levels])
    probability[kept] = _in_context(area[kept], probability[kept], miss_cost, any_size)
    kept &= probability > 0
    _warn_if_unsure(probability[kept])
    numbers = (kept.cumsum() * kept).astype(np.int32)
    tables = np.split(numbers, np.cumsum([len(level.area) for level in levels[:-1]]))

    def parts() -> Iterator[tuple[Region, LabelMap]]:
        for block in read_blocks(image, margin=_GAP_MARGIN):
            labels = levels[0].painted(tables[0], block.core, None)
            for level, table in zip(levels[1:], tables[1:], strict=True):
                labels = level.painted(table, block.core, labels)
            if np.isnan((samples := block.parts[0].floats()).min()):
                labels[wide_gaps(np.asarray(np.isnan(samples).any(0)))[block.inner.index]] = 0
            yield block.core, LabelMap(labels)

    chosen = join_blocks(parts())
    painting = painted(chosen, numbers[kept], probability[kept], ProbabilityMap)
    return Accepted(Regions(chosen.values), ProbabilityMap(painting.values))
