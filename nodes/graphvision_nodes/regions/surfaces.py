"""An image as a surface of brightness, and the evidence of a boundary in its slope."""

import math
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Image, LabelRatios, Prior, node
from graphvision_nodes.labels import boundary_labels

Scale: TypeAlias = Annotated[float, Field(ge=0.5, le=64)]

_QUIET_SHARE = 0.3  # at least this much of a picture is taken to lie away from boundaries
_NOISE_SLOPE = 0.15  # that quantile, for unit noise smoothed at scale 1
_STEEPNESS = 250.0  # how many times steeper a boundary may be
_TEXTURE = 64  # how many times steeper than their quiet parts the clearest objects are, at most
_SHARING = 4  # after smoothing, about this many pixels along a boundary make one observation
_PRIOR = Prior(boundary_labels(0), np.array([0.9, 0.1], np.float32))


@node
def remove_shading(image: Image, *, block: Annotated[int, Field(ge=4)] = 48) -> Image:
    """Take uneven illumination out of a picture, and make it grey.

    Edges cover a minority of the pixels of a block, so its median slope is the illumination's.
    Integrating those slopes gives the shading, whatever the objects' size and polarity. Colour
    becomes the mix of channels that varies most.

    Args:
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

    # Differences over two rows, summed in pairs: less noisy, and not stuck on whole numbers.
    slopes = (grey[2::2] - grey[:-2:2]) / 2
    slopes = (slopes[:, :-1:2] + slopes[:, 1::2]) / 2
    height, width = len(slopes) // rows, slopes.shape[1] // columns
    blocks = slopes[: rows * height, : columns * width].reshape(rows, height, columns, width)
    ranked = np.sort(blocks.swapaxes(1, 2).reshape(rows, columns, -1))  # NaN comes last
    seen = np.isfinite(ranked).sum(-1, keepdims=True)
    middle = sum(np.take_along_axis(ranked, index // 2, -1) for index in (seen - 1, seen)) / 2
    # A block that lies on one object's flank is outvoted by its neighbours.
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


@node
def smooth_surface(image: Image, *, scale: Scale = 1.0) -> Image:
    """Average the observed pixels with Gaussian weights. The others stay unobserved.

    Args:
        scale: The Gaussian's standard deviation in pixels.
    """
    from graphvision_nodes.ops.filters import gaussian

    grey = image.grey()
    seen = np.isfinite(grey)
    if seen.all():
        return image.with_channels(gaussian(grey, scale)[None])
    surface = np.full(grey.shape, np.nan, np.float32)
    np.divide(gaussian(np.where(seen, grey, 0), scale), gaussian(seen, scale), surface, where=seen)
    return image.with_channels(surface[None])


@node(labels=_PRIOR.labels)
def slope_likelihood(surface: Image, image: Image, *, scale: Scale = 1.0) -> LabelRatios:
    """Likelihood of a boundary, from how steep a smoothed surface is.

    The slope is exponentially distributed under both labels. Its size away from boundaries is
    measured on the picture itself, so that texture counts as noise does.

    Args:
        image: The surface before smoothing, with noise of size 1 or, in places, more.
        scale: The smoothing, in pixels.
    """
    from graphvision_nodes.ops.filters import gradient

    grey = surface.grey()
    slope = np.sqrt((gradient(grey) ** 2).sum(0))
    sample = slope[::2, ::2][np.isfinite(grey[::2, ::2])]
    flat, steep = np.quantile(sample, [_QUIET_SHARE, 0.998]) if sample.size else (0, 0)
    # Objects have texture in proportion to their contrast; and ratios must not saturate.
    quiet = np.float32(max(flat, steep / _TEXTURE, slope.max() / _STEEPNESS))
    noise = _local_noise(image.grey())
    slope /= np.maximum(noise * (_NOISE_SLOPE / scale**2), quiet)
    logs = np.stack([-slope, -slope / _STEEPNESS - math.log(_STEEPNESS)])
    return LabelRatios.from_log(logs / _SHARING, _PRIOR)


def _local_noise(grey: Array) -> Array:
    """The RMS of the finest detail nearby, at least 1. Unlike a median, it sees sparse counts."""
    from graphvision_nodes.ops.filters import smoothed

    # Second differences two pixels apart, because sensors and resampling smear noise over two.
    detail = np.pad(grey, 2, "symmetric")
    detail = detail[4:] + detail[:-4] - 2 * detail[2:-2]
    detail = (detail[:, 4:] + detail[:, :-4] - 2 * detail[:, 2:-2]) / 6
    detail[np.isnan(detail)] = 0
    noise: Array = np.sqrt(smoothed(detail**2, np.ones(15)).clip(1))
    return noise


def relative_slope(ratio: Array) -> Array:
    """The slope, in units of the quiet one, at which `slope_likelihood` has this log ratio."""
    slope: Array = (ratio * _SHARING + math.log(_STEEPNESS)).clip(0)
    return slope
