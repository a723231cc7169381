"""Reading parts of an image for statistics, so that it need not be in memory."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from graphvision import Array, Image, Region, read_blocks

BLOCK = 8
_PATCH, _MOST_PATCHES = 4 * BLOCK, 64


def extremes(image: Image) -> tuple[float, float]:
    """The least and greatest observed sample, read a block at a time."""
    low = high = np.nan
    for block in read_blocks(image):
        [part] = block.parts
        all_observed = part.channels.dtype.kind != "f" and part.observed is None
        samples = part.channels if all_observed else part.floats(np.float64)
        low = np.fmin(low, float(np.fmin.reduce(samples, None)))
        high = np.fmax(high, float(np.fmax.reduce(samples, None)))
    return float(low), float(high)


def central_square(image: Image, side: int) -> Array:
    """The centre of the image (of a volume's middle plane), as (channels, side, side) float64."""
    shape = np.minimum((1, side, side)[-image.dims :], image.extent).tolist()
    start = [(length - part) // 2 for part, length in zip(shape, image.extent, strict=True)]
    square = image.crop(Region.at(start, shape, image.extent)).floats(np.float64)
    return square.reshape(-1, *shape[-2:])


def sample_grid(image: Image, rows: Array, columns: Array) -> Array:
    """The channels at these rows and columns, in float64."""
    sample = np.empty((image.channels.shape[0], len(rows), len(columns)))
    for core, _, (part,) in read_blocks(image):
        top, bottom = np.searchsorted(rows, [core.top, core.top + core.height])
        left, right = np.searchsorted(columns, [core.left, core.left + core.width])
        y, x = rows[top:bottom] - core.top, columns[left:right] - core.left
        picked = part.map_pixels(lambda array, y=y, x=x: array.take(y, -2).take(x, -1))
        sample[:, top:bottom, left:right] = picked.floats(np.float64)
    return sample


def observed_patches(image: Image, count: int, side: int) -> Image:
    """`image.patches`, but more of them if much of the image is unobserved."""
    patches = image.patches(count, side)
    if count < _MOST_PATCHES and (share := np.isfinite(patches.grey()).mean()) < 0.6:
        more = math.ceil(count / math.sqrt(max(share, 1 / 16)))
        return image.patches(min(more, _MOST_PATCHES), side)
    return patches


def sample_boxes(extent: Sequence[int], shape: Sequence[int], count: int) -> Iterator[Region]:
    """Evenly spread boxes of up to this shape, which do not overlap: `count` along a long axis."""
    spans = []
    for length, side in zip(extent, shape, strict=True):
        number = min(count, math.ceil(length / side))
        side = min(side, length // number)
        starts = np.linspace(0, length - side, number).astype(int).tolist()
        spans.append([(at, side) for at in starts])
    for box in itertools.product(*spans):
        yield Region.at([at for at, _ in box], [side for _, side in box], extent)


def sample_blocks(image: Image, patches: int) -> Array:
    """Observed 8×8 blocks from up to `patches`² patches, as (channels, blocks, 64) float64."""
    height, width = image.extent[-2:]
    if min(height, width) < BLOCK:
        return np.empty((image.channels.shape[0], 0, BLOCK**2))
    samples = image.patches(patches, _PATCH).floats(np.float64)
    split = samples.reshape(len(samples), -1, BLOCK, samples.shape[2] // BLOCK, BLOCK)
    # In memory the blocks vary fastest, so that a statistic of each is computed along long rows.
    return split.transpose(0, 2, 4, 1, 3).reshape(len(samples), BLOCK**2, -1).swapaxes(1, 2)
