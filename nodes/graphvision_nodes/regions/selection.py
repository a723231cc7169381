"""Keeping some regions and dropping the rest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeVar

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
from graphvision_nodes.ops.strips import looked_up
from graphvision_nodes.regions.classes import numbered_from_one
from graphvision_nodes.regions.measurements import BORDER_MARGIN, at_border, check_regions
from graphvision_nodes.regions.outlines import Regions

Numbered = TypeVar("Numbered", Regions, LabelMap)

_SURROUND = 3  # how many pixels around a region count as its surroundings


def painted(regions: LabelMap, names: Array, values: Array, kind: type[Map], rest: int = 0) -> Map:
    """A map with each of `values` on the region whose label is in `names`, and `rest` elsewhere."""
    table = np.full(names.max(initial=0) + 2, rest, kind.dtype)
    table[names] = values

    def parts() -> Iterator[tuple[Region, Map]]:
        for block in read_blocks(regions):
            yield block.core, kind(looked_up(table, block.parts[0].values))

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
    regions: Numbered,
    image: Image,
    listed: Table | None = None,
    *,
    min_area: NonNegativeFloat = 0.0,
    max_area: PositiveFloat | None = None,
    drop_border: bool = False,
    polarity: Literal["any", "bright", "dark"] = "any",
    renumber: bool = False,
) -> Numbered:
    """Removes regions by their size, position, polarity or a table.

    In a map of named classes each class is a region, and those that are removed become `none`.

    Args:
        regions: The regions to select from. 0 is the background.
        image: The image that gives the pixel size, and the brightness for `polarity`.
        listed: Keeps only the regions whose `label` is in this table, as from `filter_rows`.
        min_area: Removes regions smaller than this. It is in the unit of the column `area`: the
            square of the image's unit, or pixels if the image has none. For a volume it limits the
            column `volume`.
        max_area: Removes regions larger than this, in the same unit.
        drop_border: Removes regions that the frame or an unobserved area cuts.
        polarity: Keeps only regions that are brighter, or darker, than their surroundings.
        renumber: Numbers the rest from 1 without gaps. Otherwise they keep their numbers.
    """
    from graphvision_nodes.ops.runs import Runs

    if (min_area, max_area, drop_border, polarity) == (0, None, False, "any") and listed is None:
        return regions
    check_regions(regions, image)
    if regions.labels and polarity != "any":
        raise InputError("`polarity` needs a background, and a map of named classes has none")

    def select(window: Region, regions: LabelMap, image: Image) -> Table:
        runs = Runs(regions.values)
        area = runs.area * np.prod(image.spacing)
        kept = (area >= min_area) & (area <= (max_area or np.inf))
        if drop_border:
            kept &= ~at_border(runs, window, image)
        if polarity != "any":
            contrast = _contrast(regions.values, image.grey(np.float64), runs.names)
            kept &= contrast > 0 if polarity == "bright" else contrast < 0
        return Table({"label": runs.names, "kept": kept})

    margin = max(_SURROUND, BORDER_MARGIN)
    selection = map_objects(select, numbered_from_one(regions), image, margin=margin)
    names = selection["label"][selection["kept"]] - bool(regions.labels)
    if listed is not None:
        names = names[np.isin(names, listed["label"])]
    classes = regions.labels and tuple(dict.fromkeys([*regions.labels, "none"]))
    rest = classes.index("none") if classes else 0
    numbers = np.arange(1, len(names) + 1) if renumber and not classes else names
    values = painted(regions, names, numbers, LabelMap, rest).values
    return replace(regions, values=values, labels=classes)
