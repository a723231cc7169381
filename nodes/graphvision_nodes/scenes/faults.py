"""What optics, sensors and image processing do to a picture.

Each fault takes light as (channels, H, W) in grey levels and a random generator, and returns an
array of the same shape. None moves a boundary, so a scene's truth holds after any chain of them.
"""

import io
import math
from typing import Literal

import numpy as np
from numpy.random import Generator

from graphvision import Array

WHITE = 255.0


def _normal(rng: Generator, shape: tuple[int, ...]) -> Array:
    return rng.standard_normal(shape, np.float32)


def _smoothed(light: Array, down: float, across: float) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.gaussian_filter(light, (0, down, across)))


def _convolved(light: Array, weights: Array) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.convolve(light, weights[None] / weights.sum(), mode="mirror"))


def _unit_coordinates(light: Array) -> tuple[Array, Array]:
    """Positions down and across, from -1 to 1."""
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in light.shape[1:])
    return y[:, None], x


def smooth_field(rng: Generator, extent: tuple[int, ...], wavelength: float) -> Array:
    """A random sum of plane waves at least `wavelength` pixels long, within -1 and 1."""
    y, x = (np.arange(size, dtype=np.float32) for size in extent)
    waves = rng.uniform((0.3, 0, 0), (1, 2 * math.pi, 2 * math.pi), (3, 3)).tolist()
    field = np.zeros(extent, np.float32)
    for frequency, angle, phase in waves:
        along = x * math.cos(angle) + y[:, None] * math.sin(angle)
        field += np.cos(2 * math.pi * frequency / wavelength * along + phase) / len(waves)
    return field


def gaussian_blur(light: Array, rng: Generator, sigma: float) -> Array:
    """A lens's blur or, after the noise, Gaussian denoising."""
    return _smoothed(light, sigma, sigma)


def disc_blur(light: Array, rng: Generator, radius: float) -> Array:
    """Defocus: each point spreads evenly over a disc."""
    offsets = np.arange(-math.ceil(radius), math.ceil(radius) + 1)
    return _convolved(light, (radius + 0.5 - np.hypot(offsets, offsets[:, None])).clip(0, 1))


def motion_blur(light: Array, rng: Generator, length: float) -> Array:
    """Steady motion in a random direction during the exposure."""
    offsets = np.arange(-math.ceil(length / 2), math.ceil(length / 2) + 1)
    turned = (offsets + 1j * offsets[:, None]) * np.exp(1j * rng.uniform(0, math.pi))
    along, across = length / 2 + 0.5 - abs(turned.real), 1 - abs(turned.imag)
    return _convolved(light, along.clip(0, 1) * across.clip(0, 1))


def vignetting(light: Array, rng: Generator, loss: float) -> Array:
    """The cos⁴ law, which takes the share `loss` of the light in the corners."""
    y, x = _unit_coordinates(light)
    tangent_squared = ((1 - loss) ** -0.5 - 1) * (x * x + y * y) / 2
    return np.asarray(light / (1 + tangent_squared) ** 2)


def gaussian_noise(light: Array, rng: Generator, sigma: float) -> Array:
    """White noise, independent in each channel."""
    return np.asarray(light + sigma * _normal(rng, light.shape))


def photon_noise(light: Array, rng: Generator, gain: float) -> Array:
    """Poisson counts of photons, each worth `gain` levels."""
    return gain * rng.poisson(light.clip(0) / gain).astype(np.float32) if gain else light


def speckle(light: Array, rng: Generator, spread: float, grain: float = 0.0) -> Array:
    """Gamma-distributed gain with mean 1 and deviation `spread`, smoothed over `grain` pixels."""
    if not spread:
        return light
    gain = spread**2 * rng.standard_gamma(spread**-2, (1, *light.shape[1:]), np.float32)
    return np.asarray(light * _smoothed(gain, grain, grain))


def heavy_tailed_noise(light: Array, rng: Generator, sigma: float, freedom: float = 3.0) -> Array:
    """Student's t with more than two degrees of `freedom`, scaled to the deviation `sigma`."""
    scale = sigma * math.sqrt((freedom - 2) / freedom)
    return np.asarray(light + scale * rng.standard_t(freedom, light.shape).astype(np.float32))


def correlated_noise(
    light: Array, rng: Generator, sigma: float, down: float, across: float, shared: bool = False
) -> Array:
    """Noise smoothed by a Gaussian of these widths. `shared` gives all channels the same."""
    shape = (1, *light.shape[1:]) if shared else light.shape
    noise = _smoothed(_normal(rng, shape), down, across)
    return np.asarray(light + sigma / noise.std() * noise)


def pink_noise(light: Array, rng: Generator, sigma: float, exponent: float = 0.7) -> Array:
    """Noise whose amplitude falls as the frequency to this power, down to a period of 64 pixels."""
    height, width = light.shape[1:]
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    spectrum = np.fft.rfft2(_normal(rng, light.shape)) / frequency.clip(1 / 64) ** exponent
    noise = np.fft.irfft2(spectrum, (height, width))
    return np.asarray(light + sigma / noise.std() * noise)


def uneven_noise(light: Array, rng: Generator, sigma: float, ratio: float) -> Array:
    """White noise whose level varies smoothly over the frame, by `ratio` from least to most."""
    field = smooth_field(rng, light.shape[1:], 1.5 * max(light.shape[1:]))
    level = sigma * ratio ** ((field - field.min()) / np.ptp(field) - 0.5)
    return np.asarray(light + level * _normal(rng, light.shape))


def impulse_noise(light: Array, rng: Generator, share: float, hot: float | None = 0.5) -> Array:
    """Replaces a `share` of the pixels: `hot` of those by white, the rest by black.

    With `hot=None` they take any level.
    """
    struck = rng.random(light.shape[1:], np.float32) < share
    draws = rng.random(np.count_nonzero(struck))
    result = light.copy()
    result[:, struck] = WHITE * (draws if hot is None else draws < hot)
    return result


def stripes(
    light: Array,
    rng: Generator,
    along: Literal["rows", "columns"],
    offset: float,
    gain: float = 0.0,
    width: float = 0.0,
) -> Array:
    """Each row or column has its own offset and gain. A `width` in pixels makes them bands."""
    shape = (2, light.shape[1], 1) if along == "rows" else (2, 1, light.shape[2])
    errors = _smoothed(_normal(rng, shape), width, width)
    offsets, gains = errors / errors.std()
    return np.asarray(light * (1 + gain * gains) + offset * offsets)


def faulty_lines(
    light: Array, rng: Generator, along: Literal["rows", "columns"], share: float, dead: bool
) -> Array:
    """A `share` of the rows or columns, and at least one, is stuck or has a large offset."""
    result = light.copy()
    lines = result if along == "rows" else result.swapaxes(1, 2)
    chosen = rng.integers(lines.shape[1], size=math.ceil(share * lines.shape[1]))
    offsets = rng.choice([-1, 1]) * rng.uniform(15, 120, (len(chosen), 1))
    lines[:, chosen] = WHITE * (offsets > 0) if dead else lines[:, chosen] + offsets
    return result


def mosaic_gain(light: Array, rng: Generator, loss: float, rows_only: bool = False) -> Array:
    """Each place in a 2×2 cell loses up to `loss` of its light, as in raw Bayer data."""
    gains = 1 - loss * rng.random((2, 1 if rows_only else 2), np.float32)
    row, column = np.indices(light.shape[1:]) % 2
    return np.asarray(light * np.broadcast_to(gains, (2, 2))[row, column])


def interference(light: Array, rng: Generator, amplitude: float, period: float) -> Array:
    """Electrical pick-up: a sine wave across the frame, in a random direction."""
    angle, phase = rng.uniform(0, 2 * math.pi, 2).tolist()
    y, x = np.indices(light.shape[1:], np.float32)
    along = x * math.cos(angle) + y * math.sin(angle)
    return np.asarray(light + amplitude * np.sin(2 * math.pi / period * along + phase))


def demosaicing(light: Array, rng: Generator) -> Array:
    """Keeps one colour a pixel in a Bayer pattern, and interpolates the others.

    Green is bilinear, and red and blue follow it through their differences from green. A grey
    picture comes back as the mean of the three.
    """
    red, green, blue = np.broadcast_to(light, (3, *light.shape[1:]))[:, None]
    row, column = (np.indices(light.shape[1:]) + rng.integers(2, size=(2, 1, 1))) % 2
    cross, tent = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]), np.outer([1, 2, 1], [1, 2, 1])
    green = 2 * _convolved(green * (row != column), cross)
    red = green + 4 * _convolved((red - green) * (row + column == 0), tent)
    blue = green + 4 * _convolved((blue - green) * (row + column == 2), tent)
    colour = np.concatenate([red, green, blue])
    return colour if len(light) == 3 else colour.mean(0, keepdims=True)


def median_denoising(light: Array, rng: Generator, size: int = 3) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.median_filter(light, (1, size, size)))


def total_variation_denoising(light: Array, rng: Generator, weight: float) -> Array:
    """Keeps edges, and turns noise and shading into flat patches."""
    from skimage.restoration import denoise_tv_chambolle

    return np.asarray(denoise_tv_chambolle(light, weight, max_num_iter=20, channel_axis=0))


def sharpening(light: Array, rng: Generator, amount: float, sigma: float = 1.0) -> Array:
    """An unsharp mask, which leaves a halo on both sides of an edge."""
    return np.asarray(light + amount * (light - _smoothed(light, sigma, sigma)))


def resampling(
    light: Array,
    rng: Generator,
    factor: float,
    method: Literal["bilinear", "bicubic", "lanczos"] = "bicubic",
) -> Array:
    """Shrinks the picture by `factor` and enlarges it again, as a digital zoom does."""
    from PIL import Image

    size, interpolation = light.shape[:0:-1], Image.Resampling[method.upper()]
    small = max(round(size[0] / factor), 1), max(round(size[1] / factor), 1)
    shrunk = (Image.fromarray(plane).resize(small, Image.Resampling.HAMMING) for plane in light)
    return np.stack([np.asarray(plane.resize(size, interpolation)) for plane in shrunk])


def gamma(light: Array, rng: Generator, exponent: float) -> Array:
    """A tone curve that keeps black and white."""
    return np.asarray(WHITE * (light.clip(0) / WHITE) ** exponent)


def clipping(light: Array, rng: Generator, black: float, white: float) -> Array:
    """A raised black level and early saturation."""
    return light.clip(black, white)


def quantisation(light: Array, rng: Generator, step: float) -> Array:
    return np.asarray(step * np.rint(light / step))


def dithering(light: Array, rng: Generator, step: float, ordered: bool = False) -> Array:
    """Quantisation with a 4×4 Bayer matrix, or by Floyd and Steinberg's error diffusion."""
    from PIL import Image

    below, rest = np.divmod(light, step)
    if ordered:
        cell = np.array([[0, 2], [3, 1]])
        thresholds = (
            np.kron(np.ones((2, 2)), 4 * cell) + np.kron(cell, np.ones((2, 2))) + 0.5
        ) / 16
        row, column = np.indices(light.shape[1:]) % 4
        return np.asarray(step * (below + (rest / step > thresholds[row, column])))
    shares = as_bytes(WHITE / step * rest)
    return np.asarray(
        step * (below + [np.asarray(Image.fromarray(s).convert("1")) for s in shares])
    )


def as_bytes(light: Array) -> Array:
    """Rounded and clipped to 8 bits."""
    samples: Array = np.clip(np.rint(light), 0, WHITE).astype(np.uint8)
    return samples


def compression(
    light: Array, rng: Generator, quality: int, codec: Literal["jpeg", "webp"] = "jpeg"
) -> Array:
    """Lossy compression with subsampled chroma, and the blocks at a random offset."""
    from PIL import Image

    top, left = rng.integers(16, size=2)
    padded = np.pad(as_bytes(light), ((0, 0), (top, 0), (left, 0)), "edge")
    picture = Image.fromarray(np.dstack(list(padded)) if len(light) == 3 else padded[0])
    picture.save(file := io.BytesIO(), codec, quality=quality, method=1)
    decoded = np.atleast_3d(np.asarray(Image.open(file).convert(picture.mode), np.float32))
    return np.moveaxis(decoded, -1, 0)[:, top:, left:]
