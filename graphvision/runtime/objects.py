"""Finding and measuring numbered objects in blocks, so that a slide need not fit in memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from graphvision.runtime.blocks import paste_block, square_blocks
from graphvision.runtime.blockwise import Block, common_extent, read_block, zeros_like
from graphvision.tensors.base import Array, Raster, Region
from graphvision.tensors.maps import LabelMap
from graphvision.tensors.table import Table

Result = TypeVar("Result")


def label_blocks(find: Callable[..., Result], *values: Any, margin: int) -> Result:
    """Find objects block by block, and number them across the whole image.

    Each object belongs to the first block that meets it. That block's window grows until it holds
    the object and `margin` pixels around it. Objects from several blocks are numbered from 1 in the
    order of their first pixels; the result for an image of one block is returned as it is.

    Args:
        find: Takes `values` with the rasters cropped. Returns a `LabelMap` whose background is 0,
            or a named tuple of one and further rasters, whose values follow the objects.
        margin: How far beyond an object `find` must see to get it right.
    """
    extent = common_extent(values)
    cores = square_blocks(extent)
    if len(cores) == 1:
        return find(*read_block(values, cores[0], cores[0]).parts)
    painter = _Painter(cores)
    first_pixels = [np.array([-1])]  # of the background, then of each block's objects
    for core in cores:
        block, result, met = _find_whole_objects(find, values, core, margin)
        found, *companions = _members(result)
        painter.prepare([found, *companions])
        taken = painter.labelled(block.window)
        # An object that mostly lies on an earlier one is that one, seen again.
        size = int(found.values.max()) + 1
        overlap = np.bincount(found.values[taken], minlength=size)
        is_new = met & (2 * overlap < np.bincount(found.values.ravel(), minlength=size))
        mine = is_new[found.values] & ~taken
        pixels = np.flatnonzero(mine)
        names, firsts = np.unique(found.values.ravel()[pixels], return_index=True)
        numbers = np.zeros(size, np.int32)
        numbers[names] = sum(map(len, first_pixels)) + np.arange(len(names))
        places = np.transpose(np.unravel_index(pixels[firsts], mine.shape)) + block.window.start
        first_pixels.append(np.ravel_multi_index(tuple(places.T), extent))
        background = _in_core(block) & ~taken & (found.values == 0)
        numbered = replace(found, values=numbers[found.values])
        painter.paint([numbered, *companions], block.window, mine | background)
    order = np.concatenate(first_pixels).argsort().argsort().astype(np.int32)
    labels: Any = painter.wholes[0]
    for core in cores:
        labels.values[core.index] = order[labels.values[core.index]]
    return _like(result, painter.wholes)


def map_objects(
    function: Callable[..., Result], regions: LabelMap, *values: Any, margin: int = 0
) -> Result:
    """Work on numbered objects in groups, each group in a window that holds its objects whole.

    Args:
        function: Takes the window as a `Region`, then `regions` and `values` cropped to it. Labels
            keep their numbers, and neighbours that the window cuts are visible too. Returns a
            raster of the window's size, a `Table` with a column `label`, or a named tuple of these.
            Only the pixels and rows of the group's own objects are kept, and the background.
        margin: How far beyond an object `function` must see.
    """
    values = (regions, *values)
    cores = square_blocks(common_extent(values))
    if len(cores) == 1:
        return function(cores[0], *read_block(values, cores[0], cores[0]).parts)
    boxes, owners = _boxes_and_owners(regions, cores)
    painter, tables = _Painter(cores), list[list[Table]]()
    for number, core in enumerate(cores):
        is_own = owners == number
        block = read_block(values, core, _enclosing(core, boxes[is_own]).grown(margin))
        result = function(block.window, *block.parts)
        members, labels = _members(result), block.parts[0].values
        if rasters := [member for member in members if isinstance(member, Raster)]:
            painter.prepare(rasters)
            painter.paint(rasters, block.window, is_own[labels] | (_in_core(block) & (labels == 0)))
        tables.append([t.take(is_own[t["label"]]) for t in members if isinstance(t, Table)])
    wholes, joined = iter(painter.wholes), map(_join_tables, zip(*tables, strict=True))
    return _like(result, [next(joined if isinstance(m, Table) else wholes) for m in members])


def _find_whole_objects(
    find: Callable[..., Result], values: Sequence[Any], core: Region, margin: int
) -> tuple[Block, Result, Array]:
    """The block, what `find` makes of it, and for each label whether it meets the core."""
    from scipy.ndimage import find_objects

    window = core.grown(2 * margin + 1)
    while True:
        block = read_block(values, core, window)
        result = find(*block.parts)
        labels = _members(result)[0].values
        met = np.bincount(labels[block.inner.index].ravel(), minlength=labels.max() + 1) > 0
        met[0] = False
        covered = met[labels]
        if not met.any():
            return block, result, met
        [box] = find_objects(covered.view(np.uint8))
        needed = _enclosing(core, _corners_of(box, window)[None]).grown(margin + 1)
        if _enclosing(window, _corners(needed)) == window:
            return block, result, met
        # The object may go on beyond what was seen. Doubling keeps the retries few.
        beyond = np.abs(_corners(needed) - _corners(core))
        window = _enclosing(window, _corners(needed) + beyond * np.repeat([-1, 1], covered.ndim))


def _boxes_and_owners(regions: LabelMap, cores: Sequence[Region]) -> tuple[Array, Array]:
    """For each label: its box, as from `_corners`, and the first block that meets it."""
    from scipy.ndimage import find_objects

    seen = []
    for number, core in enumerate(cores):
        for label, box in enumerate(find_objects(regions.crop(core).values), 1):
            if box is not None:
                seen.append((label, number, *_corners_of(box, core)))
    dims = len(cores[0].extent)
    found = np.array(seen, np.int64).reshape(-1, 2 + 2 * dims)
    size = found[:, 0].max(initial=0) + 1
    lowest = np.full((size, 1 + dims), np.iinfo(np.int64).max)
    highest = np.zeros((size, dims), np.int64)
    np.minimum.at(lowest, found[:, 0], found[:, 1:-dims])
    np.maximum.at(highest, found[:, 0], found[:, -dims:])
    return np.hstack([lowest[:, 1:], highest]), lowest[:, 0]


def _corners(region: Region) -> Array:
    """One row: where the region starts along each axis, then where it stops."""
    return np.array([[*region.start, *np.add(region.start, region.shape)]])


def _corners_of(box: Sequence[slice], within: Region) -> Array:
    return np.add([*(s.start for s in box), *(s.stop for s in box)], within.start * 2)


def _enclosing(region: Region, boxes: Array) -> Region:
    """The smallest part of the image that holds the region and the boxes."""
    starts, stops = np.hsplit(np.vstack([_corners(region), boxes]), 2)
    start, stop = starts.min(0).clip(0), np.minimum(stops.max(0), region.extent)
    return Region.at(start.tolist(), (stop - start).tolist(), region.extent)


def _in_core(block: Block) -> Array:
    inside = np.zeros(block.window.shape, bool)
    inside[block.inner.index] = True
    return inside


def _members(result: Any) -> list[Any]:
    return list(result) if isinstance(result, tuple) else [result]


def _like(result: Result, members: Sequence[Any]) -> Result:
    rebuild: Any = type(result)
    same: Result = rebuild(*members) if isinstance(result, tuple) else members[0]
    return same


def _join_tables(tables: Sequence[Table]) -> Table:
    columns = {name: np.concatenate([t[name] for t in tables]) for name in tables[0].columns}
    return replace(tables[0], columns=columns).take(np.argsort(columns["label"], kind="stable"))


class _Painter:
    """Rasters of the whole image that start as 0, and into which blocks write chosen pixels."""

    def __init__(self, cores: Sequence[Region]) -> None:
        self.cores = cores
        self.wholes: list[Raster] = []

    def prepare(self, parts: Sequence[Raster]) -> None:
        if not self.wholes:
            self.wholes = [zeros_like(part, self.cores[0].extent) for part in parts]

    def labelled(self, window: Region) -> Array:
        """Where the first raster, a `LabelMap`, already holds an object."""
        return np.asarray(self.wholes[0].crop(window)) > 0

    def paint(self, parts: Sequence[Raster], window: Region, chosen: Array) -> None:
        merged = [whole.crop(window) for whole in self.wholes]
        for old, new in zip(merged, parts, strict=True):
            for target, source in zip(old.pixel_arrays(), new.pixel_arrays(), strict=True):
                np.copyto(target, source, where=chosen)
        paste_block(self.wholes, merged, window)
