"""Cutting an image into tiles, and putting the tiles' results together."""

import itertools
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from graphvision.runtime.options import RunOptions
from graphvision.tensors.base import Margin, Raster, Region
from graphvision.tensors.lazy import Index

GRID = 8  # tiles start on multiples of this where they can, as a network's cells do
_TILE_PIXELS = 1 << 18  # large enough that little time is spent holding the GIL
_CALL_PIXELS = 16_384  # what starting a tile costs, in pixels of work, until that is measured
_STEP_SECONDS = 2e-4  # that each node holds the GIL for on a tile
_MOST_WASTE = 1.25  # a factor on the work of the fewest tiles
_WASTE_OF_HALVES = 1.5  # a second thread always has more to gain than later ones
_SHORTEST_ROW = 512  # long rows suit the kernels and the prefetcher
_FEWEST_LARGE_TILES = 6
_TILE_VOXELS = 2_000_000  # with the halo, which takes a larger share than in a plane
_VOXELS_IN_WORK = 8_000_000


class Pace:
    """How fast a stage has run. Users' nodes state no cost, so it is measured."""

    def __init__(self, steps: int) -> None:
        self._call_seconds, self._pixel_seconds = (steps + 1) * _STEP_SECONDS, math.inf

    @contextmanager
    def timing(self, pixels: int) -> Iterator[None]:
        """The fastest call counts, since others waited for the compiler or for a core."""
        start = time.perf_counter()
        yield
        self._pixel_seconds = min(self._pixel_seconds, (time.perf_counter() - start) / pixels)

    @property
    def call_pixels(self) -> int:
        """What starting a tile costs, in pixels of work, as a power of two."""
        if not 0 < self._pixel_seconds < math.inf:
            return _CALL_PIXELS
        return 1 << max(round(math.log2(self._call_seconds / self._pixel_seconds)), 10)


def cut(
    extent: Sequence[int], halo: Margin, options: RunOptions, call_pixels: int = _CALL_PIXELS
) -> list[Region]:
    """Tiles of nearly equal size that cover the image, row by row."""
    if isinstance(halo, int) and halo >= max(extent):  # each tile would compute the whole image
        return [Region.whole(extent, len(extent))]
    if options.tile:
        counts: Sequence[int] = [math.ceil(side / options.tile) for side in extent]
    elif isinstance(halo, tuple):
        counts = _box_counts(extent, halo, options.threads)
    else:
        counts = _rectangle_counts(extent[0], extent[1], halo, options.threads, call_pixels)
    return grid([_cuts(side, count) for side, count in zip(extent, counts, strict=True)], extent)


def _cuts(side: int, count: int) -> list[int]:
    step = GRID if side // count > 8 * GRID else 1
    return [*(round(side * i // count / step) * step for i in range(count)), side]


def grid(cuts: Sequence[Sequence[int]], extent: Sequence[int]) -> list[Region]:
    """The regions between the cuts along each axis, in C order."""
    spans = [[(start, stop - start) for start, stop in itertools.pairwise(each)] for each in cuts]
    return [Region.at(*zip(*box, strict=True), extent) for box in itertools.product(*spans)]  # type: ignore[call-arg]


@lru_cache(256)
def _rectangle_counts(
    height: int, width: int, halo: int, threads: int, call: int
) -> tuple[int, int]:
    """The rows and columns that finish soonest, among those that waste little on their halos."""
    fewest = _fewest_rectangles(height, width, halo)
    if math.prod(fewest) >= 4 * threads:
        return fewest

    def work(rows: int, columns: int) -> int:
        padded = (height + 2 * halo * (rows - 1)) * (width + 2 * halo * (columns - 1))
        return padded + call * rows * columns

    def duration(counts: tuple[int, int]) -> float:
        tiles = math.prod(counts)  # they start one after another, since each needs the GIL
        return math.ceil(tiles / threads) * (work(*counts) / tiles - call) + tiles * call

    rows = range(fewest[0], min(fewest[0] + threads, height + 1))
    columns = range(fewest[1], max(width // _SHORTEST_ROW, fewest[1]) + 1)
    thrifty = (
        counts
        for counts in itertools.product(rows, columns)
        if work(*counts) <= (_WASTE_OF_HALVES if counts == (2, 1) else _MOST_WASTE) * work(*fewest)
    )
    return min(thrifty, key=duration)


def _fewest_rectangles(height: int, width: int, halo: int) -> tuple[int, int]:
    """As few as keep a tile's memory small."""
    # A side of 16 halos keeps the halo's share small. In a modest image, fewer save much memory.
    modest = math.sqrt(height * width / _FEWEST_LARGE_TILES)
    shortest = max(min(max(modest, 10 * halo), 16 * halo), 64)
    if shortest**2 > _TILE_PIXELS:
        columns = max(round(width / shortest), 1)
    else:
        columns = math.ceil(width / max(_TILE_PIXELS / shortest, _SHORTEST_ROW))
    rows = math.ceil(height * width / columns / max(_TILE_PIXELS, shortest**2))
    return min(rows, height), columns


def _box_counts(extent: Sequence[int], halo: tuple[int, int], threads: int) -> list[int]:
    """Cuts wherever the halo costs least, until the threads' tiles fit in memory together."""
    counts, margins = [1, 1, 1], (halo[0], halo[1], halo[1])
    most = min(_TILE_VOXELS, max(_VOXELS_IN_WORK // threads, _TILE_PIXELS))
    shares = min(threads, max(math.prod(extent) // _TILE_PIXELS, 1))
    while True:
        sides = [math.ceil(side / count) for side, count in zip(extent, counts, strict=True)]
        padded = [min(s + 2 * m, n) for s, m, n in zip(sides, margins, extent, strict=True)]
        # Rows count as half their length, since long ones suit the kernels.
        gains = [(s - 1) / (m + 0.1) / w for s, m, w in zip(sides, margins, (1, 1, 2), strict=True)]
        if (math.prod(padded) <= most and math.prod(counts) >= shares) or max(gains) < 1:
            return counts
        counts[gains.index(max(gains))] += 1


def in_memory(_: object, part: Raster, stack: Index, extent: Sequence[int]) -> Raster:
    """An `Allocate` of plain arrays."""
    return part.map_pixels(
        lambda array: np.empty((*stack, *array.shape[: -len(extent)], *extent), array.dtype)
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
                self.value = in_memory(None, part, (), tile.extent)
        for whole, piece in zip(self.value.pixel_arrays(), part.pixel_arrays(), strict=True):
            whole[tile.index] = piece[tile.within(padded).index]
