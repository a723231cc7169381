"""Blocks: the parts in which a large image is read, sent to a worker and written."""

import ctypes
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from graphvision.runtime.options import RunOptions
from graphvision.runtime.threads import parallel_map
from graphvision.runtime.tiles import cut, grid
from graphvision.tensors.base import Margin, Raster, Region
from graphvision.tensors.lazy import Index, bands

BLOCK_PIXELS = 1 << 22
_VOLUME_FACTOR = 4  # a volume's blocks are larger, since their margins take a larger share
_STEP = 512  # block corners fall on the corners of a file's tiles
_WIDEST = 8192
_PIXELS_IN_WORK = 2_000_000
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def is_large(pixels: int) -> bool:
    return pixels > BLOCK_PIXELS


def cut_blocks(extent: Sequence[int], halo: Margin, pixels: int | None = None) -> list[Region]:
    """Wide blocks, row by row, since files hold rows."""
    pixels = pixels or BLOCK_PIXELS
    if isinstance(halo, tuple):
        return _boxes(extent, halo, pixels * _VOLUME_FACTOR)
    wide = min(extent[1], _WIDEST, max(pixels // _STEP, _STEP))
    tall = _STEP * max(pixels // wide // _STEP, math.ceil(8 * halo / _STEP), 1)
    return _grid(extent, (tall, wide))


def _boxes(extent: Sequence[int], halo: tuple[int, int], voxels: int) -> list[Region]:
    """Equal boxes of at most `voxels`, as wide as possible with sides of eight halos."""
    deep, tall = (min(side, max(8 * h, 8)) for side, h in zip(extent, halo, strict=False))
    wide = min(extent[2], max(voxels // (deep * tall), tall))
    tall = min(extent[1], max(voxels // (deep * wide), tall))
    sides = max(voxels // (wide * tall), deep), tall, wide
    counts = (math.ceil(n / side) for n, side in zip(extent, sides, strict=True))
    return _grid(extent, [math.ceil(n / count) for n, count in zip(extent, counts, strict=True)])


def square_blocks(extent: Sequence[int]) -> list[Region]:
    """Blocks for work on objects. Squares and cubes have the least seam for objects to cross."""
    pixels = BLOCK_PIXELS * (_VOLUME_FACTOR if len(extent) == 3 else 1)
    if math.prod(extent) <= pixels:
        return [Region.whole(extent, len(extent))]
    deep = [min(extent[0], round(pixels ** (1 / 3)))] if len(extent) == 3 else []
    side = math.isqrt(pixels // math.prod(deep))
    return _grid(extent, (*deep, side, side))


def _grid(extent: Sequence[int], sides: Sequence[int]) -> list[Region]:
    return grid([[*range(0, n, side), n] for n, side in zip(extent, sides, strict=True)], extent)


def with_low_memory_tiles(options: RunOptions, block: Region, halo: Margin) -> RunOptions:
    """Shrink the tiles if those of all the threads together would take too much memory."""
    if options.tile or isinstance(halo, tuple):  # a volume's tiles always allow for that
        return options
    tile, share = cut(block.shape, halo, options)[0], _PIXELS_IN_WORK // options.threads
    if (tile.height + 2 * halo) * (tile.width + 2 * halo) <= share:
        return options
    return replace(options, tile=max(math.isqrt(share) - 2 * halo, 2 * halo, 64))


def paste_block(wholes: Sequence[Raster], parts: Sequence[Raster], block: Region) -> None:
    """Copy each part into its whole, a thread to each array."""
    targets, pieces = (
        [a for r in rasters for a in r.pixel_arrays()] for rasters in (wholes, parts)
    )
    parallel_map(lambda i: targets[i].__setitem__(block.index, pieces[i]), range(len(targets)))


def release_freed_memory() -> None:
    """glibc keeps the holes that tiles of unequal size leave, so its heap grows with the image."""
    if _malloc_trim:
        _malloc_trim(0)


def paste_plane(whole: Raster, plane: Raster, index: Index) -> None:
    target: Any
    for target, piece in zip(whole.pixel_arrays(), plane.pixel_arrays(), strict=True):
        for window, band in bands(piece, 0):
            target[(*index, *window)] = band
