"""Laying arrays out for vector kernels."""

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import (
    LANES,
    any_of,
    is_number,
    load_first,
    store_first,
    where,
)


def aligned(size: int) -> Array:
    """Scratch floats that start on a cache line, so that no vector straddles one needlessly."""
    block = np.empty(size + 16, np.float32)
    skip = -block.__array_interface__["data"][0] % 64 // 4
    return block[skip : skip + size]


def contiguous(array: Array) -> Array:
    """Writable, contiguous float32, so that a kernel is compiled for one kind of array only."""
    if array.dtype == np.float32 and array.flags.carray:
        return array
    return np.array(array, np.float32, order="C")


def as_planes(values: Array) -> tuple[Array, int]:
    """Values per label, or per label and pixel, as (labels, n) and the step for a pixel's index."""
    if values.ndim == 1:
        return values.astype(np.float32).repeat(LANES).reshape(-1, LANES), 0
    return contiguous(values).reshape(len(values), -1), 1


def clear_of_frame(tile: Region, radius: int) -> tuple[int, int, int, int]:
    """Top, bottom, left and right limits, in a tile, of windows that lie within the image.

    A kernel may treat all of those as complete: any that leave the tile are in its halo.
    """
    bottom, right = tile.image_height - tile.top, tile.image_width - tile.left
    return radius - tile.top, bottom - radius, radius - tile.left, right - radius


def framed_planes(shape: tuple[int, ...], margin: int, fill: float) -> Array:
    """Like `bordered`, with the inside left to be written."""
    *planes, height, width = shape
    result = np.empty((*planes, height + 2 * margin, width + 2 * margin + LANES), np.float32)
    result[..., :margin, :] = result[..., height + margin :, :] = fill
    result[..., :margin] = result[..., width + margin :] = fill
    return result


def bordered(plane: Array, margin: int, fill: float) -> Array:
    """With a `margin` of `fill` on each side, and room for one more vector on the right."""
    result = framed_planes(plane.shape, margin, fill)
    result[..., margin : margin + plane.shape[-2], margin : margin + plane.shape[-1]] = plane
    return result


def padded(plane: Array, margin: int) -> tuple[Array, Array, bool]:
    """The samples and 1s where they are observed, both 0 elsewhere; and whether all are observed.

    There is a `margin` on each side and room for one more vector on the right.
    """
    samples, seen = framed_planes(plane.shape, margin, 0.0), framed_planes(plane.shape, margin, 0.0)
    return samples, seen, _split(contiguous(plane), margin, samples, seen)


@kernel
def _split(plane: Array, margin: int, samples: Array, seen: Array) -> bool:
    height, width = plane.shape
    complete = True
    for y in range(height):
        for x in range(0, width, LANES):
            values = load_first(plane, y * width + x, width - x)
            observed = where(is_number(values), 1.0, 0.0)
            complete &= not any_of(observed < 1.0)
            to = (y + margin) * samples.shape[1] + x + margin
            store_first(samples, to, where(is_number(values), values, 0.0), width - x)
            store_first(seen, to, observed, width - x)
    return complete
