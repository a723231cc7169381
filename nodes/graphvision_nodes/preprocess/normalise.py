"""Bringing any image to the range that learned models expect."""

import math
from dataclasses import dataclass

import numpy as np

from graphvision import Array, Image, Tensor, node
from graphvision_nodes.preprocess.sampling import BLOCK, sample_blocks

_PATCHES = 8
_TOP = 0.998  # the quantile of the deviations from the median that counts as full contrast
_LEAST_CONTRAST = 6.0  # in units of the noise, so that the noise of an empty picture stays small


@dataclass(frozen=True, eq=False)
class Contrast(Tensor):
    """An image's typical level, and how far its contents depart from it.

    Attributes:
        centre: The median of each channel. `numpy.asarray` gives it.
        spread: The deviation from `centre` that counts as full contrast.
        knee: The deviation beyond which `normalise` compresses.
    """

    centre: Array
    spread: float
    knee: float

    def array(self) -> Array:
        return self.centre


def _contrast(blocks: Array) -> Contrast:
    """From (channels, blocks, side, side) samples, all observed."""
    centre = np.median(blocks[..., ::3, ::3].reshape(len(blocks), -1), 1)
    deviation = np.abs(blocks - centre[:, None, None, None]).max(0)
    # The least of four neighbours ignores hot pixels.
    solid = np.minimum(deviation[:, ::2], deviation[:, 1::2])
    solid = np.minimum(solid[..., ::2], solid[..., 1::2])
    noise = float(np.median(np.abs(blocks[..., ::4, 0] - blocks[..., ::4, 1]))) / 0.954
    spread = max(np.quantile(solid, _TOP), solid.max() / 20, _LEAST_CONTRAST * noise) or 1.0
    knee = spread * min(0.5, 4 * math.sqrt(noise / spread) or 0.5)
    return Contrast(centre, float(spread), knee)


@node(samples=True, dims=(2, 3))
def estimate_contrast(image: Image) -> Contrast:
    """An image's typical level and contrast, for `normalise`.

    Args:
        image: Only a sample of it is read.
    """
    blocks = sample_blocks(image, 16)
    return _contrast(blocks.reshape(len(blocks), -1, BLOCK, BLOCK))


@node(halo=0)
def normalise(image: Image, contrast: Contrast) -> Image:
    """The image with its median at 0 and its full contrast at ±1, as learned models expect it.

    Larger deviations are compressed, by the inverse hyperbolic sine, so that dim objects stay
    visible beside bright ones. Gain, offset and dtype make no difference to the result.

    Args:
        image: Grey or colour.
        contrast: From `estimate_contrast`.
    """
    centred = (image.floats(np.float64) - contrast.centre[:, None, None]) / contrast.knee
    scale = 1 / math.asinh(contrast.spread / contrast.knee)
    return image.with_channels(np.arcsinh(centred.astype(np.float32)) * np.float32(scale))
