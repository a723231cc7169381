"""What an image's background does at each scale: the "none" that detectors test against."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, Image, Region, Table, Tensor, node
from graphvision_nodes.preprocess.sampling import observed_patches, sample_boxes
from graphvision_nodes.preprocess.spectrum import quantile

Scale: TypeAlias = Annotated[float, Field(ge=0.5, le=32)]
Scales: TypeAlias = Annotated[list[Scale], Field(min_length=1, max_length=12)]

_SCALES = (1.0, 1.6, 2.6)  # at larger ones, objects would be taken for the background
_PATCHES, _SIDE = 2, 160
_CELL = 4  # pixels between estimates of the local noise
_NEIGHBOURHOOD = 5.0  # pixels over which each is averaged
REACH = 28
_QUIET, _QUIET_OF_WHITE = 0.25, 0.7  # a quantile of the local power, and its value in white noise
_CROWDING = 1.3  # the apparent noise that crowded features alone can cause
_LEAST_DETAIL = 0.25  # of the noise. In a smoother picture, features would be most of the detail
_MOST_UNEVEN = 12.0
_FLAT_SURFACE = 6  # times the median bend of the planes' levels; flicker seldom reaches it
_CHANCE = 1.3  # the local noise that chance and features alone can cause


@dataclass(frozen=True, eq=False)
class Background(Tensor):
    """How much an image's background varies at each scale, and from place to place.

    Attributes:
        scales: Standard deviations of Gaussians, in pixels.
        noise: At each scale, the standard deviation of the white noise that would vary as much.
            `numpy.asarray` gives it.
        detail: The size of the finest detail in the quiet parts. Where there is more, `noise` is
            higher in proportion.
    """

    scales: Array
    noise: Array
    detail: float

    def array(self) -> Array:
        return self.noise

    def shown_as(self) -> Table:
        return Table({"scale": self.scales, "noise": self.noise})

    def at(self, scale: float) -> float:
        """Return `noise` at any scale."""
        return float(np.interp(scale, self.scales, self.noise))

    def unevenness(self, grey: Array, tile: Region | None = None) -> Array:
        """Return the factor on `noise` at each pixel. It reads up to `REACH` pixels away."""
        skipped = (tile.top % _CELL, tile.left % _CELL) if tile else (0, 0)
        return _unevenness(_local_detail(grey, skipped), self.detail, grey.shape, skipped)


def _unevenness(
    detail: Array, typical: float, shape: tuple[int, ...], skipped: tuple[int, int] = (0, 0)
) -> Array:
    """For each pixel, from the `_local_detail` of each cell."""
    from graphvision_nodes.ops.filters import doubled

    cells = _beyond_chance(detail / np.float32(typical), _CHANCE).clip(max=_MOST_UNEVEN)
    extent = [shape[-2] + skipped[0], shape[-1] + skipped[1]]
    halves = doubled(cells, [(side + 1) // 2 for side in extent])
    return doubled(halves, extent)[..., skipped[0] :, skipped[1] :]


def _beyond_chance(ratio: Array, chance: float) -> Array:
    """1 up to `chance`, and then quickly the ratio itself."""
    return np.fmax(np.minimum(ratio, 1 + 3 * (ratio - np.float32(chance))), 1)


def _local_detail(grey: Array, skipped: tuple[int, int] = (0, 0)) -> Array:
    """The size of the finest detail around each cell. Edges, lines and blobs add little to it.

    The cells lie on the whole image's grid, of which `grey` has `skipped` some rows and columns.
    """
    from graphvision_nodes.ops.filters import correlated, gaussian

    # Square roots keep a few large values from counting much.
    finest = np.sqrt(np.abs(correlated(grey, [[1, -2, 1]] * 2)))
    finest = np.pad(finest, [(0, 0)] * (grey.ndim - 2) + [(first, 0) for first in skipped])
    is_seen, cell = finest == finest, [[0.5, 1, 1, 1, 0.5]] * 2
    total, weight = (
        gaussian(correlated(each, cell, step=_CELL), _NEIGHBOURHOOD / _CELL, 2)
        for each in (np.fmax(finest, 0), is_seen)
    )
    return np.asarray(np.square(total / np.where(weight > _CELL, weight, np.nan)))


def _noise_at(grey: Array, unevenness: Array, scale: float) -> float:
    """From a difference of Gaussians, in the quieter parts of the picture."""
    from graphvision_nodes.ops.filters import correlated, gaussian, gaussian_weights

    inner, outer = gaussian_weights(scale), gaussian_weights(1.5 * scale)
    inner = np.pad(inner, (len(outer) - len(inner)) // 2)
    centre, surround = (correlated(grey, [each] * 2, step=2) for each in (inner, outer))
    local = gaussian(((centre - surround) / unevenness[::2, ::2]) ** 2, scale).ravel()
    local = local[local > 0]
    white = np.array([inner @ inner, inner @ outer, outer @ outer]) ** 2 @ [1, -2, 1]
    return math.sqrt(quantile(local, _QUIET) / (_QUIET_OF_WHITE * white)) if local.size else 0.0


def _flicker(image: Image) -> float:
    """An upper bound on the standard deviation of an offset that each plane has on its own."""
    if image.dims == 2 or image.extent[0] < 3:
        return 0.0
    columns = [image.crop(box).grey() for box in sample_boxes(image.extent, (64, 24, 24), 3)]
    bends = np.concatenate([np.diff(each, 2, 0).reshape(len(each) - 2, -1) for each in columns], 1)
    bends = bends[:, np.isfinite(bends).all(0)]
    if not bends.size:
        return 0.0
    shared = abs(np.median(bends, 1))
    shared = shared[shared <= _FLAT_SURFACE * quantile(shared, 0.5)]
    # A second difference has six times the variance.
    variance = np.mean(shared**2) / 6 - 3 * (image.noise or 0) ** 2 / bends.shape[1]
    # Too low a value makes a whole plane a surface, so this adds two standard errors.
    return math.sqrt(max(variance, 0)) * (1 + 2 / math.sqrt(len(shared)))


class BackgroundEstimate(NamedTuple):
    background: Background
    flicker: float


@node(samples=True, dims=(2, 3))
def estimate_background(image: Image) -> BackgroundEstimate:
    """How much the background varies at the scales of small features, and from place to place.

    Compression, smoothing, enlarging, banding and texture all make blobs that white noise would
    not. They are measured by differences of Gaussians in the quieter parts of the picture.
    `flicker` bounds the standard deviation of an offset that each plane of a volume has on its own.

    Args:
        image: A plane or a volume, best from `standardise`. Only patches of it are read.
    """
    grey = observed_patches(image, _PATCHES, _SIDE).grey(np.float64)
    origin, least = np.nan_to_num(np.fmin.reduce(grey, None)), image.noise or 1.0
    grey = ((grey - origin) / least).astype(np.float32)
    detail = _local_detail(grey)
    varying = detail[detail > 0]
    typical = max(quantile(varying, _QUIET) if varying.size else 0, _LEAST_DETAIL)
    unevenness = _unevenness(detail, typical, grey.shape)
    measured = np.array([_noise_at(grey, unevenness, scale) for scale in _SCALES])
    finest = max(measured[0], 1)
    noise = finest * _beyond_chance(measured / finest, _CROWDING)
    # Noise is taken to grow at most in proportion to the scale, as pink noise does.
    noise = np.minimum.accumulate(noise / _SCALES) * _SCALES
    background = Background(np.array(_SCALES), least * noise, least * typical)
    return BackgroundEstimate(background, _flicker(image))
