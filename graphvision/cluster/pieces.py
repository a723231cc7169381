"""Rasters that dask will compute, a block to a task."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from graphvision.runtime.blocks import paste_block
from graphvision.runtime.tiles import in_memory
from graphvision.tensors.base import Array, Raster, Region
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import Index, LazyArray


def later(function: Any, *fixed: Any, on: Sequence[Any] = ()) -> Any:
    """`function(*fixed, *on)` as a task. dask looks for dependencies only in `on`."""
    return dask.delayed(partial(function, *fixed), pure=False)(*on)


@dataclass(frozen=True)
class Grid:
    """Where an image is cut: the first row and column of each block, then the image's size."""

    rows: Sequence[int]
    columns: Sequence[int]

    @classmethod
    def of(cls, array: Any) -> "Grid":
        rows, columns = ([0, *itertools.accumulate(sizes)] for sizes in array.chunks[-2:])
        return cls(rows, columns)

    @property
    def whole(self) -> Region:
        return Region.whole((self.rows[-1], self.columns[-1]))

    @property
    def chunks(self) -> tuple[Index, Index]:
        return tuple(np.diff(self.rows).tolist()), tuple(np.diff(self.columns).tolist())

    def blocks(self, region: Region) -> list[Region]:
        """Those that the region touches, row by row."""
        rows, columns = (
            cuts[bisect.bisect(cuts, span.start) - 1 : bisect.bisect_left(cuts, span.stop) + 1]
            for cuts, span in zip((self.rows, self.columns), region.index[1:], strict=True)
        )
        return [
            Region(top, left, bottom - top, right - left, self.rows[-1], self.columns[-1])
            for top, bottom in itertools.pairwise(rows)
            for left, right in itertools.pairwise(columns)
        ]


@dataclass(frozen=True)
class Pieces:
    """A delayed raster for each block of a grid.

    Attributes:
        sampled: The delayed raster with lazy pixels, for nodes that read only a sample.
    """

    grid: Grid
    parts: dict[Region, Any]
    sampled: Any = None

    def over(self, region: Region) -> Any:
        blocks = self.grid.blocks(region)
        return later(_assemble, region, blocks, on=[self.parts[block] for block in blocks])


def _assemble(region: Region, blocks: Sequence[Region], *parts: Raster) -> Raster:
    whole = in_memory(None, parts[0], (), (region.height, region.width))
    for block, part in zip(blocks, parts, strict=True):
        top, left = max(region.top, block.top), max(region.left, block.left)
        height = min(region.top + region.height, block.top + block.height) - top
        width = min(region.left + region.width, block.left + block.width) - left
        shared = replace(region, top=top, left=left, height=height, width=width)
        paste_block([whole], [part.crop(shared.within(block))], shared.within(region))
    return whole


def image_pieces(image: Any, grid: Grid, measure: bool) -> Pieces:
    """Of one plane whose pixels are dask arrays. To `measure` its range reads many chunks."""
    sampled = later(_described, image.map_pixels(_lazily_read), measure)
    about = later(_without_pixels, on=[sampled])
    arrays = [
        array.rechunk((*array.shape[:-2], *grid.chunks)).to_delayed().ravel()
        for array in image.pixel_arrays()
    ]
    parts = [later(_image, on=[about, *chunks]) for chunks in zip(*arrays, strict=True)]
    return Pieces(grid, dict(zip(grid.blocks(grid.whole), parts, strict=True)), sampled)


def _described(image: Image, measure: bool) -> Image:
    return image.simplified().measured() if measure else image.simplified()


def _without_pixels(image: Image) -> Image:
    return image.map_pixels(lambda array: np.empty((*array.shape[:-2], 0, 0)))


def _image(about: Image, channels: Array, observed: Array | None = None) -> Image:
    return replace(about, channels=np.asarray(channels[: len(about.channels)]), observed=observed)


def _lazily_read(array: Any) -> Any:
    return LazyArray(array.shape, array.dtype, 0, _ChunkReader(array))


class _ChunkReader:
    """Computes the chunks that a window touches, and keeps them for the next window."""

    def __init__(self, array: Any) -> None:
        self.array, self.grid = array, Grid.of(array)
        self.kept: tuple[list[Region], Any] = [], None

    def __call__(self, _: Index, rows: slice, columns: slice) -> Array:
        size = {"height": rows.stop - rows.start, "width": columns.stop - columns.start}
        window = replace(self.grid.whole, top=rows.start, left=columns.start, **size)
        blocks, (kept, values) = self.grid.blocks(window), self.kept
        if not {*blocks} <= {*kept}:
            first, last = blocks[0].index, blocks[-1].index
            spans = (slice(a.start, b.stop) for a, b in zip(first[1:], last[1:], strict=True))
            self.kept = kept, values = blocks, _computed(self.array[(..., *spans)])
        return np.asarray(values[window.within(kept[0]).index])


def _computed(array: da.Array) -> Any:
    """From inside a task: on the cluster if this is a worker, where chunks may already lie."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:
        return array.compute(scheduler="synchronous")
    with worker_client() as client:
        return client.compute(array).result()
