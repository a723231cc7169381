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
from graphvision.runtime.tiles import grid, in_memory
from graphvision.tensors.base import Array, Raster, Region
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import Index, LazyArray
from graphvision.tensors.volumes import VolumeView, as_stack, as_volume


def later(function: Any, *fixed: Any, on: Sequence[Any] = ()) -> Any:
    """`function(*fixed, *on)` as a task. dask looks for dependencies only in `on`."""
    return dask.delayed(partial(function, *fixed), pure=False)(*on)


@dataclass(frozen=True)
class Grid:
    """Where an image is cut: along each axis, where each block starts, then the image's size."""

    cuts: Sequence[Sequence[int]]

    @classmethod
    def of(cls, array: Any, dims: int) -> "Grid":
        return cls([[0, *itertools.accumulate(sizes)] for sizes in array.chunks[-dims:]])

    @property
    def whole(self) -> Region:
        return Region.whole([each[-1] for each in self.cuts], len(self.cuts))

    @property
    def chunks(self) -> list[Index]:
        return [tuple(np.diff(each).tolist()) for each in self.cuts]

    def blocks(self, region: Region) -> list[Region]:
        """The blocks that the region touches, in C order."""
        touched = [
            cuts[bisect.bisect(cuts, span.start) - 1 : bisect.bisect_left(cuts, span.stop) + 1]
            for cuts, span in zip(self.cuts, region.index[1:], strict=True)
        ]
        return grid(touched, self.whole.extent)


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
    whole = in_memory(None, parts[0], (), region.shape)
    for block, part in zip(blocks, parts, strict=True):
        start = np.maximum(region.start, block.start)
        stop = np.minimum(np.add(region.start, region.shape), np.add(block.start, block.shape))
        shared = Region.at(start.tolist(), (stop - start).tolist(), region.extent)
        paste_block([whole], [part.crop(shared.within(block))], shared.within(region))
    return whole


def image_pieces(image: Any, grid: Grid, measure: bool) -> Pieces:
    """Split a picture of dask arrays into blocks. With `measure`, many chunks are read first."""
    sampled = later(_described, _lazily_read(image), measure)
    about = later(_without_pixels, on=[sampled])
    arrays = [
        array.rechunk((*array.shape[: -image.dims], *grid.chunks)).to_delayed().ravel()
        for array in image.pixel_arrays()
    ]
    parts = [later(_image, on=[about, *chunks]) for chunks in zip(*arrays, strict=True)]
    return Pieces(grid, dict(zip(grid.blocks(grid.whole), parts, strict=True)), sampled)


def _described(image: Image, measure: bool) -> Image:
    plain: Any = as_stack(image).simplified()
    plain = as_volume(plain, plain.stack_shape, 0) if image.dims == 3 else plain
    described: Image = plain.measured() if measure else plain
    return described


def _without_pixels(image: Image) -> Image:
    return image.map_pixels(lambda array: np.empty(array.shape[: -image.dims] + (0,) * image.dims))


def _image(about: Image, channels: Array, observed: Array | None = None) -> Image:
    return replace(about, channels=np.asarray(channels[: len(about.channels)]), observed=observed)


def _lazily_read(image: Image) -> Raster:
    def planes(array: Any) -> Any:
        if image.dims == 2:
            return LazyArray(array.shape, array.dtype, 0, _ChunkReader(array, 2))
        shape = (array.shape[-3], *array.shape[:-3], *array.shape[-2:])
        return VolumeView(LazyArray(shape, array.dtype, 1, _ChunkReader(array, 3)), 1, 0)

    return image.map_pixels(planes)


class _ChunkReader:
    """Computes the chunks that a window touches, and keeps them for the next window."""

    def __init__(self, array: Any, dims: int) -> None:
        self.array, self.grid = array, Grid.of(array, dims)
        self.kept: tuple[list[Region], Any] = [], None

    def __call__(self, plane: Index, rows: slice, columns: slice) -> Array:
        shape = 1, rows.stop - rows.start, columns.stop - columns.start
        window = Region.at((*plane, rows.start, columns.start), shape, self.grid.whole.extent)
        blocks, (kept, values) = self.grid.blocks(window), self.kept
        if not {*blocks} <= {*kept}:
            first, last = blocks[0].index, blocks[-1].index
            spans = (slice(a.start, b.stop) for a, b in zip(first[1:], last[1:], strict=True))
            self.kept = kept, values = blocks, _computed(self.array[(..., *spans)])
        read = np.asarray(values[window.within(kept[0]).index])
        return read[..., 0, :, :] if plane else read


def _computed(array: da.Array) -> Any:
    """From inside a task: on the cluster if this is a worker, where chunks may already lie."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:
        return array.compute(scheduler="synchronous")
    with worker_client() as client:
        return client.compute(array).result()
