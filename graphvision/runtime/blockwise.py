"""For nodes declared with `samples=True`: reading and writing large rasters a block at a time.

Blocks depend only on the image's size, so a result is the same in memory and on disk. An image of
up to 2²² pixels, or a volume of up to 2²⁴ voxels, is one block.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import numpy as np

from graphvision.errors import InputError
from graphvision.runtime.blocks import is_large, paste_block, square_blocks
from graphvision.runtime.memory import check_fits
from graphvision.runtime.options import RunOptions
from graphvision.tensors.base import Raster, Region, dimensions

Part = TypeVar("Part", bound=Raster)

_LEAST_BYTES_PER_PIXEL = 32  # charged to a node that declares no `memory`

_running: ContextVar[tuple[RunOptions | None, int]] = ContextVar("running", default=(None, 0))


class Block(NamedTuple):
    """A part of an image.

    Attributes:
        core: The block's own pixels. The cores of all blocks cover the image once.
        window: The core with its margin.
        parts: Each value that was passed, with rasters cropped to the window.
    """

    core: Region
    window: Region
    parts: list[Any]

    @property
    def inner(self) -> Region:
        """Where the core lies within `parts`."""
        return self.core.within(self.window)


def read_blocks(*values: Any, margin: int = 0) -> Iterator[Block]:
    """Read rasters of one size in blocks, row by row. Other values, and None, pass through."""
    for core in square_blocks(common_extent(values)):
        yield read_block(values, core, core.grown(margin))


def join_blocks(parts: Iterable[tuple[Region, Part]]) -> Part:
    """One raster from parts that cover it. It is on disk if it is large and the run writes files.

    Args:
        parts: Each part, after the region that it fills. The regions give the result's size.
    """
    whole: Any = None
    for region, part in parts:
        extent = region.extent
        part = part if part.dims == len(extent) else part.with_dims(len(extent))
        if part.extent == extent:
            return part
        whole = zeros_like(part, extent) if whole is None else whole
        paste_block([whole], [part], region)
    joined: Part = whole
    return joined


@contextmanager
def working_in_blocks(options: RunOptions, bytes_per_pixel: int) -> Iterator[None]:
    """Tell the functions here about the run and the node that calls them."""
    token = _running.set((options, bytes_per_pixel))
    try:
        yield
    finally:
        _running.reset(token)


def zeros_like(part: Raster, extent: tuple[int, ...]) -> Raster:
    """A raster of zeros. Scratch files start as zeros too."""
    options, part = _running.get()[0], part.with_dims(len(extent))
    if options and options.allocate and is_large(math.prod(extent)):
        return options.allocate(None, part, (), extent)
    return part.map_pixels(lambda a: np.zeros((*a.shape[: -len(extent)], *extent), a.dtype))


def common_extent(values: Iterable[Any]) -> tuple[int, ...]:
    extents = sorted({value.extent for value in values if isinstance(value, Raster)} - {()})
    if len(extents) != 1:
        sizes = " and ".join(map(dimensions, extents))
        raise InputError(f"expected images of one size, got {sizes or 'none'}")
    return extents[0]


def read_block(values: Iterable[Any], core: Region, window: Region) -> Block:
    options, bytes_per_pixel = _running.get()
    check_fits(
        math.prod(window.shape) * (bytes_per_pixel or _LEAST_BYTES_PER_PIXEL),
        f"a block of {dimensions(window.shape)} pixels, which must hold its objects whole,",
        options.memory if options else None,
        "; crop or bin the image",
    )
    return Block(core, window, [v.crop(window) if isinstance(v, Raster) else v for v in values])
