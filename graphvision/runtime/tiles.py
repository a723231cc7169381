"""Cutting an image into tiles, and putting the tiles' results together."""

import itertools
import math
import threading
from collections.abc import Sequence

import numpy as np

from graphvision.runtime.options import RunOptions
from graphvision.tensors.base import Raster, Region
from graphvision.tensors.lazy import Index

_TILE_PIXELS = 250_000  # large enough that little time is spent holding the GIL
_SMALLEST_SHARE = 16_000  # below this, waking another thread costs more than it saves
_NARROWEST = 1024  # long rows suit the kernels and the prefetcher


def cut(extent: Sequence[int], halo: int, options: RunOptions) -> list[Region]:
    """Tiles of nearly equal size that cover the image, row by row."""
    height, width = extent
    if options.tile:
        rows, columns = math.ceil(height / options.tile), math.ceil(width / options.tile)
    else:
        shortest = 16 * max(halo, 4)  # keeps the halo's share small
        columns = math.ceil(width / max(_TILE_PIXELS / shortest, _NARROWEST, shortest))
        rows = math.ceil(height / max(_TILE_PIXELS * columns / width, shortest))
        if rows * columns < 4 * options.threads:  # give each thread the same number of tiles
            shares = min(options.threads, max(height * width // _SMALLEST_SHARE, 1))
            step = shares // math.gcd(shares, columns)
            rows = min(math.ceil(rows / step) * step, height)
    return [
        Region(top, left, bottom - top, right - left, height, width)
        for top, bottom in _spans(height, rows)
        for left, right in _spans(width, columns)
    ]


def _spans(length: int, count: int) -> list[tuple[int, int]]:
    return list(itertools.pairwise(length * i // count for i in range(count + 1)))


def in_memory(_: object, part: Raster, stack: Index, extent: Sequence[int]) -> Raster:
    """An `Allocate` of plain arrays."""
    return part.map_pixels(
        lambda array: np.empty((*stack, *array.shape[:-2], *extent), array.dtype)
    )


class Mosaic:
    """A whole-image value that threads fill tile by tile."""

    value: Raster

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def paste(self, part: Raster, tile: Region, padded: Region) -> None:
        """Copy the `tile` out of `part`, which covers `padded`."""
        with self._lock:
            if not hasattr(self, "value"):
                self.value = in_memory(None, part, (), (tile.image_height, tile.image_width))
        for whole, piece in zip(self.value.pixel_arrays(), part.pixel_arrays(), strict=True):
            whole[tile.index] = piece[tile.within(padded).index]
