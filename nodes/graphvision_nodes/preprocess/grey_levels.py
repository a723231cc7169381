"""The 8-bit scale on which the dissertation states its noise levels."""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphvision import Image, InputError, PositiveFloat, node
from graphvision_nodes.preprocess.sampling import extremes

_WHITE = 255
_FAINTEST = 16  # grey levels; at the published noise levels, a smaller range looks like noise


class GreyScale(NamedTuple):
    black: float
    gain: float


def _check_range(range: tuple[float, float] | None) -> None:
    if range and range[0] >= range[1]:
        raise InputError("range is the value of black, then the larger value of white")


@node(check=_check_range, samples=True)
def grey_scale(image: Image, *, range: tuple[float, float] | None = None) -> GreyScale:
    """The offset and gain that take an image to 8-bit grey levels, for `grey_levels`.

    Args:
        image: The image to convert. Its values are checked against the range, which is never
            guessed.
        range: The sample values of black and white. Required unless the image has 8 bits or 1.
    """
    _check_range(range)
    low, high = extremes(image)
    stored = image.channels.dtype
    if range is None and stored not in (np.uint8, np.bool_):
        raise InputError(
            f"noise is stated in 8-bit grey levels, but this image is {stored.name} with values"
            f" from {low:g} to {high:g}. Give the values of black and white, as in"
            f" --set range={low:g},{high:g}, or use the `edges` pipeline, which needs neither"
        )
    black, white = range or (0, 1 if stored == np.bool_ else _WHITE)
    gain = _WHITE / (white - black)
    if 0 < (spread := (high - low) * gain) < _FAINTEST:
        warnings.warn(
            f"the image spans only {spread:.2g} grey levels of 255, too few to tell from noise;"
            f" if it is not blank, set range={low:g},{high:g}",
            stacklevel=2,
        )
    return GreyScale(black, gain)


@node(halo=0)
def grey_levels(image: Image, *, black: float = 0.0, gain: PositiveFloat = 1.0) -> Image:
    """One grey channel, (sample − black) × gain, with NaN where nothing was observed.

    Args:
        image: The image to convert. Colour is averaged to grey.
        black: The sample value that becomes 0.
        gain: Grey levels per unit of the samples.
    """
    grey = image.grey() if (black, gain) == (0, 1) else (image.grey(np.float64) - black) * gain
    scaled = image.with_channels(grey.astype(np.float32, copy=False)[None])
    return replace(scaled, levels=float(_WHITE), noise=image.noise and image.noise * gain)
