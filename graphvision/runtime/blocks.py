"""Blocks: the parts in which a large image is read, sent to a worker and written."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphvision.runtime.options import RunOptions
from graphvision.runtime.threads import parallel_map
from graphvision.runtime.tiles import cut
from graphvision.tensors.base import Raster, Region
from graphvision.tensors.lazy import Index, bands

BLOCK_PIXELS = 1 << 22
_STEP = 512  # block corners fall on the corners of a file's tiles
_WIDEST = 8192
_PIXELS_IN_WORK = 2_000_000


def is_large(pixels: int) -> bool:
    return pixels > BLOCK_PIXELS


def cut_blocks(extent: Sequence[int], halo: int, pixels: int | None = None) -> list[Region]:
    """Wide blocks, row by row, since files hold rows."""
    pixels = pixels or BLOCK_PIXELS
    wide = min(extent[1], _WIDEST, max(pixels // _STEP, _STEP))
    tall = _STEP * max(pixels // wide // _STEP, math.ceil(8 * halo / _STEP), 1)
    return _grid(extent, tall, wide)


def square_blocks(extent: Sequence[int]) -> list[Region]:
    """Blocks for work on objects. Squares have the shortest seams for objects to cross."""
    if not is_large(math.prod(extent)):
        return [Region.whole(tuple(extent))]
    return _grid(extent, math.isqrt(BLOCK_PIXELS), math.isqrt(BLOCK_PIXELS))


def _grid(extent: Sequence[int], tall: int, wide: int) -> list[Region]:
    height, width = extent
    return [
        Region(top, left, min(tall, height - top), min(wide, width - left), height, width)
        for top in range(0, height, tall)
        for left in range(0, width, wide)
    ]


def with_low_memory_tiles(options: RunOptions, block: Region, halo: int) -> RunOptions:
    """Shrink the tiles if those of all the threads together would take too much memory."""
    tile = cut((block.height, block.width), halo, options)[0]
    share = _PIXELS_IN_WORK // options.threads
    if options.tile or (tile.height + 2 * halo) * (tile.width + 2 * halo) <= share:
        return options
    return replace(options, tile=max(math.isqrt(share) - 2 * halo, 2 * halo, 64))


def paste_block(wholes: Sequence[Raster], parts: Sequence[Raster], block: Region) -> None:
    """Copy each part into its whole, a thread to each array."""
    targets, pieces = (
        [a for r in rasters for a in r.pixel_arrays()] for rasters in (wholes, parts)
    )
    parallel_map(lambda i: targets[i].__setitem__(block.index, pieces[i]), range(len(targets)))


def paste_plane(whole: Raster, plane: Raster, index: Index) -> None:
    target: Any
    for target, piece in zip(whole.pixel_arrays(), plane.pixel_arrays(), strict=True):
        for window, band in bands(piece, 0):
            target[(*index, *window)] = band
