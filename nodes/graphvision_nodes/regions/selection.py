"""Keeping some regions and dropping the rest."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from graphvision import (
    Array,
    Image,
    InputError,
    LabelMap,
    Map,
    NonNegativeFloat,
    PositiveFloat,
    Region,
    Table,
    join_blocks,
    map_objects,
    node,
    read_blocks,
)
from graphvision_nodes.regions.measurements import at_border, check_regions

_SURROUND = 3  # how many pixels around a region count as its surroundings


def painted(regions: LabelMap, names: Array, values: Array, kind: type[Map]) -> Map:
    """A map with each of `values` on the region whose label is in `names`, and 0 elsewhere."""
    table = np.zeros(names.max(initial=0) + 2, kind.dtype)
    table[names] = values

    def parts() -> Iterator[tuple[Region, Map]]:
        for block in read_blocks(regions):
            yield block.core, kind(table.take(block.parts[0].values, mode="clip"))

    return join_blocks(parts())


def _contrast(labels: Array, grey: Array, names: Array) -> Array:
    """Each region's mean minus that of the background around it, or else of all background."""
    from scipy import ndimage

    from graphvision_nodes.ops.runs import Runs

    around = Runs(np.where(labels == 0, ndimage.maximum_filter(labels, 2 * _SURROUND + 1), 0))
    everywhere = Runs((labels == 0).astype(np.int32)).statistics(grey).mean
    outside = np.full(len(names), everywhere[0] if len(everywhere) else np.nan)
    outside[np.searchsorted(names, around.names)] = around.statistics(grey).mean
    contrast: Array = Runs(labels).statistics(grey).mean - outside
    return contrast


def _check_limits(min_area: float, max_area: float | None) -> None:
    if max_area is not None and max_area < min_area:
        raise InputError(f"`max_area` is {max_area:g}, which is below `min_area`, {min_area:g}")


@node(samples=True, memory=40, check=_check_limits, dims=(2, 3))
def select_regions(
    regions: LabelMap,
    image: Image,
    *,
    min_area: NonNegativeFloat = 0.0,
    max_area: PositiveFloat | None = None,
    drop_border: bool = False,
    polarity: Literal["any", "bright", "dark"] = "any",
) -> LabelMap:
    """Removes regions by their size, position or polarity. The others keep their numbers.

    Args:
        regions: The regions to select from. 0 is the background.
        image: The image that gives the pixel size, and the brightness for `polarity`.
        min_area: Removes regions smaller than this. It is in the unit of the column `area`: the
            square of the image's unit, or pixels if the image has none. For a volume it limits the
            column `volume`.
        max_area: Removes regions larger than this, in the same unit.
        drop_border: Removes regions that touch the image's border.
        polarity: Keeps only regions that are brighter, or darker, than their surroundings.
    """
    from graphvision_nodes.ops.runs import Runs

    if (min_area, max_area, drop_border, polarity) == (0, None, False, "any"):
        return regions
    check_regions(regions, image)

    def select(window: Region, regions: LabelMap, image: Image) -> Table:
        runs = Runs(regions.values)
        area = runs.area * np.prod(image.spacing)
        kept = (area >= min_area) & (area <= (max_area or np.inf))
        if drop_border:
            kept &= ~at_border(runs, window)
        if polarity != "any":
            contrast = _contrast(regions.values, image.grey(np.float64), runs.names)
            kept &= contrast > 0 if polarity == "bright" else contrast < 0
        return Table({"label": runs.names, "kept": kept})

    selection = map_objects(select, regions, image, margin=_SURROUND)
    names = selection["label"][selection["kept"]]
    return LabelMap(painted(regions, names, names, LabelMap).values)
