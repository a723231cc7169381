"""Uneven illumination."""

from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import Array, Image, node


@node
def remove_shading(image: Image, *, block: Annotated[int, Field(ge=4)] = 48) -> Image:
    """Removes uneven illumination from an image, and makes it grey.

    Edges cover a minority of the pixels of a block, so its median slope is the illumination's.
    Integrating those slopes gives the shading, whatever the objects' size and polarity. Colour
    becomes the mix of channels that varies most.

    Args:
        image: A grey or colour image.
        block: The side, in pixels, of the squares within which shading is taken as a plane.
    """
    level = np.array([channel - _shading(channel, block) for channel in image.floats()])
    if len(level) > 1:
        sample = level[:, ::3, ::3].reshape(len(level), -1)
        sample = sample[:, np.isfinite(sample).all(0)]
        sample = sample - sample.sum(1, keepdims=True) / max(sample.shape[1], 1)
        mix = np.linalg.eigh(np.einsum("in,jn->ij", sample, sample)).eigenvectors[:, -1]
        level = np.einsum("c,chw->hw", mix if mix.sum() > 0 else -mix, level)[None]
    return image.with_channels(level)


def _shading(grey: Array, block: int) -> Array:
    from scipy import fft

    if min(grey.shape) < 4:
        return np.zeros_like(grey)
    rows, columns = (max(side // block, 1) for side in grey.shape)
    down, across = _block_rises(grey, rows, columns), _block_rises(grey.T, columns, rows).T
    # Poisson's equation with free borders, on the corners of the blocks.
    down = _onto_edges(down)
    across = _onto_edges(across.T).T
    sources = np.diff(down, axis=0, prepend=0, append=0) + np.diff(across, prepend=0, append=0)
    waves = [2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in sources.shape]
    spectrum = np.add.outer(*waves)
    spectrum[0, 0] = np.inf
    corners = fft.idctn(fft.dctn(sources) / spectrum).astype(np.float32)
    return _stretch(_stretch(corners.T, grey.shape[1]).T, grey.shape[0])


def _block_rises(grey: Array, rows: int, columns: int) -> Array:
    """How much each block brightens from its top to its bottom, by the median slope."""
    from scipy import ndimage

    # Differences over two rows, averaged in pairs, are less noisy and less quantised.
    slopes = (grey[2::2] - grey[:-2:2]) / 2
    slopes = (slopes[:, :-1:2] + slopes[:, 1::2]) / 2
    height, width = len(slopes) // rows, slopes.shape[1] // columns
    blocks = slopes[: rows * height, : columns * width].reshape(rows, height, columns, width)
    ranked = np.sort(blocks.swapaxes(1, 2).reshape(rows, columns, -1))  # NaN comes last
    seen = np.isfinite(ranked).sum(-1, keepdims=True)
    middle = sum(np.take_along_axis(ranked, index // 2, -1) for index in (seen - 1, seen)) / 2
    # The median filter corrects blocks that lie on the side of an object.
    typical = ndimage.median_filter(np.nan_to_num(middle)[..., 0], 3, mode="nearest")
    rises: Array = typical * len(grey) / rows
    return rises


def _onto_edges(rises: Array) -> Array:
    padded = np.pad(rises, ((0, 0), (1, 1)), "edge")
    means: Array = (padded[:, 1:] + padded[:, :-1]) / 2
    return means


def _stretch(knots: Array, length: int) -> Array:
    """Interpolate linearly between rows, to `length` of them."""
    share, below = np.modf((np.arange(length, dtype=np.float32) + 0.5) * (len(knots) - 1) / length)
    index = below.astype(int)
    stretched: Array = knots[index] + share[:, None] * np.diff(knots, axis=0)[index]
    return stretched
