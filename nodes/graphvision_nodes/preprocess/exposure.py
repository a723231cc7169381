"""Giving an image the exposure and lighting of another."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import Array, Image, InputError, node

_CELL = 4  # pixels; the light is fitted on a grid this coarse
_PEDESTAL = 0.1  # of the brightest grey; it keeps the gain of black areas defined


def _coarse(grey: Array) -> Array:
    from graphvision_nodes.ops.filters import halved

    return halved(halved(grey))


@node(memory=60)
def match_exposure(
    image: Image, expected: Image, *, radius: Annotated[float, Field(ge=4, le=1000)] = 20
) -> Image:
    """Gives an image the brightness, contrast and uneven lighting of another.

    The gain varies smoothly, and places where the two differ take no part in fitting it. All
    colours get the same gain. Against a constant image this is a flat-field correction.

    Args:
        image: The image to correct.
        expected: An image of the same size and scene.
        radius: The standard deviation, in pixels, of the window in which the gain is measured.
    """
    from graphvision_nodes.ops.filters import doubled, gaussian

    if image.extent != expected.extent:
        raise InputError(f"the images differ in size: {image.extent} and {expected.extent}")
    samples = image.floats()
    ours, theirs = _coarse(samples.mean(0)), _coarse(expected.grey())
    if not theirs[(seen := np.isfinite(ours + theirs))].any():  # black has no exposure
        return image.with_channels(samples)
    # Signed samples, such as heights, have no black. One far below them makes the gain an offset.
    darkest = min(np.nanmin(samples), theirs[seen].min())
    black = 10 * darkest if darkest < -_PEDESTAL * theirs[seen].max() else 0
    black -= _PEDESTAL * abs(theirs[seen]).max() + np.float32(1e-30)
    level = theirs[seen].mean() - black
    ours, theirs = (np.where(seen, (each - black) / level, 1) for each in (ours, theirs))
    weight, lit = seen.astype(np.float32), theirs
    for _ in range(4):
        # The ridge leaves the offset at 0 where `expected` is too even to tell it from the gain.
        terms = np.stack([lit.ravel(), np.ones(lit.size)])
        weighted = terms * weight.ravel()
        ridge = np.diag([0, 1e-3 * weight.sum()])
        offset = np.linalg.solve(weighted @ terms.T + ridge, weighted @ ours.ravel())[1]
        offset = np.float32(min(offset, ours[seen].min() / 2) if np.ptp(theirs[seen]) else 0)
        sums = np.stack([weight * (ours - offset), weight * theirs])
        sums = gaussian(sums, radius / _CELL, 2) + 0.02 * sums.mean((1, 2), keepdims=True)
        gain = (sums[0] / sums[1]).clip(1e-6)
        lit = gain * theirs
        misfit = abs((ours - offset) / gain - theirs)
        weight = seen / (1 + (misfit / (4 * np.median(misfit[seen]) + 0.01)) ** 2) ** 2
    half = [-(-side // 2) for side in image.extent]
    gain = doubled(doubled(gain, half), image.extent)
    matched = (samples - np.float32(black + offset * level)) / gain + np.float32(black)
    return replace(image.with_channels(matched), levels=None, noise=None)
