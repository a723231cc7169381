"""From samples to planes of colour and texture that ignore the image's gain and offset."""

import math

import numpy as np

from graphvision import Array, Image
from graphvision_nodes.texture._pyramid import blurred, halved

_ENERGY_FLOOR = 1e-5
_NOISE_BLOCK = 8


def _filled(samples: Array, observed: Array) -> Array:
    """Mirror the picture into its holes, so that neither colour nor texture changes at a rim."""
    from scipy import ndimage

    if not observed.any():
        return np.zeros_like(samples)
    nearest = ndimage.distance_transform_edt(~observed, return_distances=False, return_indices=True)
    last = np.array(observed.shape)[:, None, None] - 1
    mirrored = np.clip(2 * nearest - np.indices(observed.shape), 0, last)
    return samples[:, *np.where(observed[*mirrored], mirrored, nearest)]


def _unit_range(samples: Array) -> Array:
    """Within float32's reach whatever the gain and offset, and with hot pixels reined in."""
    low, middle, high = np.quantile(samples[:, ::3, ::3], [0.001, 0.5, 0.999], method="nearest")
    if low == high:
        low, high = samples.min(), samples.max()
    scaled = np.subtract(samples, middle)
    scaled /= high - low or 1
    return np.asarray(scaled.clip(-2, 2, out=scaled), np.float32)


def opponent_colours(image: Image) -> tuple[Array, Array]:
    """Lightness, red less green and yellow less blue, as an orthonormal basis; and what is seen."""
    samples = image.floats(np.float32 if image.channels.itemsize <= 2 else np.float64)
    observed = ~np.isnan(samples.sum(0))
    samples = _unit_range(samples if observed.all() else _filled(samples, observed))
    red, green, blue = np.broadcast_to(samples, (3, *observed.shape))
    colours = (
        (red + green + blue) / 3**0.5,
        (red - green) / 2**0.5,
        (red + green - 2 * blue) / 6**0.5,
    )
    return np.stack(colours), observed


def _white_noise(plane: Array) -> float:
    """Its deviation, from the calmer blocks: texture would inflate the others."""
    rows, columns = ((side - 2) // _NOISE_BLOCK for side in plane.shape)
    if min(rows, columns) < 1:
        return 0.0
    residual = np.diff(np.diff(plane, 2, axis=0), 2, axis=1) / 6
    squares = residual[: rows * _NOISE_BLOCK, : columns * _NOISE_BLOCK] ** 2
    blocks = squares.reshape(rows, _NOISE_BLOCK, -1).mean(1).reshape(rows, columns, -1).mean(2)
    # Saturated blocks hold no noise. The lower quartile of the rest is 0.78 of its variance.
    live = blocks[blocks > 1e-12]
    return float(np.sqrt(np.quantile(live, 0.25) / 0.78)) if 8 * live.size > blocks.size else 0.0


def noise_level(colours: Array) -> float:
    """The deviation of white noise. Fine texture passes for it in lightness, but not in chroma."""
    lightness, chroma = _white_noise(colours[0]), _white_noise(colours[1])
    return min(lightness, math.sqrt(lightness * chroma)) if chroma else lightness


def spread(colours: Array) -> float:
    """The deviation of the picture's colours, without most of the noise."""
    return float(np.sqrt(halved(colours).var((1, 2), np.float64).sum()))


def texture(lightness: Array) -> Array:
    """The log of the gradient's amplitude, and the two components of its anisotropy."""
    padded = np.pad(lightness, 1, "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    columns = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    dx, dy = (rows[:, 2:] - rows[:, :-2]) / 8, (columns[2:] - columns[:-2]) / 8  # Sobel's
    xx, yy, xy = blurred(np.stack([dx * dx, dy * dy, dx * dy]), 0.8)
    energy = xx + yy + _ENERGY_FLOOR
    return np.stack([np.log(energy) / 2, (xx - yy) / energy, 2 * xy / energy])
