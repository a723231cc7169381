"""Taking an image to the scale on which its noise is 1."""

from dataclasses import dataclass, replace

import numpy as np

from graphvision import Array, Image, Tensor, node

LARGEST = 1e9  # in units of the noise; sums of squares of it still fit in float32


@dataclass(frozen=True, eq=False)
class Noise(Tensor):
    """How to make an image's noise uniform, of unit variance and independent between channels.

    Attributes:
        origin: A typical sample value.
        growth: The variance at value v, over that at the origin, is 1 + growth·(v − origin).
        least: The smallest that this ratio gets.
        whitening: (independent channels, stored channels). `numpy.asarray` gives it.
        levels: The range of the standardised samples.
    """

    origin: float
    growth: float
    least: float
    whitening: Array
    levels: float = 20.0

    def array(self) -> Array:
        return self.whitening


def stabilised(centred: Array, growth: float, least: float) -> Array:
    """The generalised Anscombe transform, continued as a straight line below `least`."""
    if not growth:
        return centred
    ratio = 1 + growth * centred
    root = np.sqrt(np.maximum(ratio, least))
    stable: Array = (root + ratio / root - 2) / growth
    return stable


@node(halo=0)
def standardise(image: Image, noise: Noise) -> Image:
    """The image as independent float32 channels, each with noise of variance 1 at every level.

    Unobserved pixels are NaN. Gain, offset and dtype make no difference to the result.

    Args:
        image: A grey or colour image of any bit depth.
        noise: The image's noise, from `estimate_noise`.
    """
    samples = image.channels
    if samples.dtype.kind == "f" or image.observed is not None:
        samples = image.floats(np.float32 if samples.itemsize <= 4 else np.float64)
    precision = np.float32 if samples.itemsize <= 2 or samples.dtype == np.float32 else np.float64
    centred = np.subtract(samples, noise.origin, dtype=precision, order="C")
    if samples.dtype.kind == "f":
        limit = min(LARGEST / np.abs(noise.whitening).max(), float(np.finfo(precision).max))
        centred.clip(-limit, limit, out=centred)
    centred = stabilised(centred, noise.growth, noise.least)
    whitening: Array = noise.whitening.astype(precision)
    if len(centred) == 1:
        centred *= whitening[0, 0]
    else:
        centred = np.einsum("dc,c...->d...", whitening, centred)
    unit = image.with_channels(centred.astype(np.float32, copy=False))
    return replace(unit, levels=noise.levels, noise=1.0, decorrelated=True)
