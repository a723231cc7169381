"""Reducing an image."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Image, Map, Region, join_blocks, node, read_blocks

Octaves: TypeAlias = Annotated[int, Field(ge=0, le=8)]


def on_grid(region: Region, step: int) -> Region:
    """The pixels of a level, `step` times as coarse as the image, that lie in a region of it."""
    ends = zip(region.start, region.shape, region.extent, strict=True)
    cells = ([-(-n // step) for n in (start, start + size, whole)] for start, size, whole in ends)
    return Region.at(*zip(*((a, b - a, whole) for a, b, whole in cells), strict=True))


def step_between(image: tuple[int, ...], level: tuple[int, ...]) -> int | None:
    """How many times as coarse as the image a result of `halve` is, or None if it is none."""
    steps = (1 << halvings for halvings in range(max(image).bit_length() + 1))
    return next((s for s in steps if tuple(-(-side // s) for side in image) == level), None)


def _reduced(image: Image, step: int, parts: Iterator[tuple[Region, Map]]) -> Image:
    size = image.pixel_size and (step * image.pixel_size[0], step * image.pixel_size[1])
    return replace(image.with_channels(join_blocks(parts).values), pixel_size=size, noise=None)


@node(samples=True, memory=30)
def halve(image: Image, *, halvings: Octaves = 1, most: Octaves = 8) -> Image:
    """A level of the image's Gaussian pyramid. Pixel i lies on pixel i·2^`halvings` of the image.

    Args:
        image: A grey or colour image. Unobserved pixels take no part.
        halvings: How many times to halve it.
        most: Limits a sweep. A level of more halvings is one pixel of 0, so it costs nothing.
    """
    from graphvision_nodes.ops.gaps import observed_halved

    if not 0 < halvings <= most:
        return Image(np.zeros((1, 1, 1), np.float32)) if halvings else image
    step = 1 << halvings

    def parts() -> Iterator[tuple[Region, Map]]:
        for core, window, (part,) in read_blocks(image, margin=3 * step):
            top, left = (-start % step for start in window.start)
            channels = part.floats()[:, top:, left:]
            for _ in range(halvings):
                channels = observed_halved(channels)
            own = on_grid(core, step)
            yield own, Map(channels[own.within(on_grid(window, step)).index])

    return _reduced(image, step, parts())


@node(samples=True)
def bin_pixels(image: Image, *, factor: Annotated[int, Field(ge=1, le=64)] = 2) -> Image:
    """The mean of each square of pixels, for features that are too wide or soft for a detector.

    The pixel size grows by `factor`. Positions count from the centre of the first square.

    Args:
        image: The image. Unobserved pixels are left out of a mean.
        factor: The side of a square. Those at the right and the bottom may be cut off.
    """

    def parts() -> Iterator[tuple[Region, Map]]:
        for core, window, (part,) in read_blocks(image, margin=factor):
            region = on_grid(core, factor)
            (top, left), (height, width) = (
                np.multiply(region.start, factor) - window.start,
                region.shape,
            )
            beyond = [(0, 0), (0, factor), (0, factor)]
            samples = np.pad(part.floats(), beyond, constant_values=np.nan)
            samples = samples[:, top : top + height * factor, left : left + width * factor]
            squares = samples.reshape(len(samples), height, factor, width, factor)
            counts = np.isfinite(squares).sum((2, 4))
            means = np.nansum(squares, (2, 4), np.float64) / np.where(counts, counts, np.nan)
            yield region, Map(means.astype(np.float32))

    return replace(_reduced(image, factor, parts()), levels=None)
