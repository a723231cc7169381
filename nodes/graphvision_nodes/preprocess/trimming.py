"""Cutting off the unobserved margin of an image."""

import numpy as np

from graphvision import Image, Region, node, read_blocks


def observed_box(image: Image) -> Region:
    """The smallest box that holds every observed pixel, or the whole image if there is none."""
    axes = range(image.dims)
    shadows = [np.zeros(side, bool) for side in image.extent]
    for core, _, (part,) in read_blocks(image):
        is_seen = np.isfinite(part.grey())
        for axis, shadow, span in zip(axes, shadows, core.index[1:], strict=True):
            shadow[span] |= is_seen.any(tuple(other for other in axes if other != axis))
    start = [int(shadow.argmax()) for shadow in shadows]
    stop = [len(shadow) - int(shadow[::-1].argmax()) for shadow in shadows]
    return Region.at(start, np.subtract(stop, start).tolist(), image.extent)


@node(dims=(2, 3), memory=8)
def trim_unobserved(image: Image) -> Image:
    """The smallest box of an image that holds all its observed pixels.

    An estimate from a sample of the pixels then reads the same ones, however wide the margin is.

    Args:
        image: A plane or a volume, such as one from `hide_margin`.
    """
    return image.crop(observed_box(image))
