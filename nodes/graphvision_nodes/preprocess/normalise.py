"""Bringing any image to the range that learned models expect."""

import math
from dataclasses import dataclass, replace

import numpy as np

from graphvision import (
    Array,
    Fit,
    Image,
    NonNegativeFloat,
    Region,
    Table,
    Tensor,
    Tile,
    node,
)
from graphvision_nodes.preprocess.background import estimate_background
from graphvision_nodes.preprocess.sampling import sample_grid
from graphvision_nodes.preprocess.spectrum import quantile

_TOP = 0.998  # the quantile of the deviations from the background that counts as full contrast
_LEAST_CONTRAST = 6.0  # in units of the noise, so that an empty image's noise stays small
_FEWEST_STEPS = 4.0  # the same, in steps of an integer image
_SKEWED = 0.2, 0.35  # the skewness over which blotches come to be taken for objects
_SKEWED_DETAIL, _DETAIL = (0.14, 0.2), 256  # the same for detail, in a patch of this side
_CELLS = 120  # samples along each side, unless they would be over _WIDEST_STEP pixels apart
_WIDEST_STEP, _MOST_CELLS = 7, 600
_TERMS = 3  # the shading is quadratic along each axis


@dataclass(frozen=True, eq=False)
class Contrast(Tensor):
    """An image's background, and how far its contents depart from it.

    Attributes:
        background: (channels, n, n): the coefficients of a polynomial in y and x, which run from -1
            to 1 across the image. n is 1 for an even background. `numpy.asarray` gives them.
        spread: The deviation from the background that counts as full contrast.
        knee: The deviation beyond which `normalise` compresses.
        noise: The rough standard deviation of the noise.
    """

    background: Array
    spread: float
    knee: float
    noise: float = 0.0

    def array(self) -> Array:
        return self.background

    def shown_as(self) -> Table:
        facts = {"spread": self.spread, "knee": self.knee}
        facts = {"background": self.background[:, 0, 0].mean(), **facts}
        return Table({name: np.array([value]) for name, value in facts.items()})


def _powers(pixels: Array, length: int) -> Array:
    return np.vander((2 * pixels + 1) / length - 1, _TERMS, increasing=True)


def _positions(length: int) -> Array:
    """Evenly spread pairs of neighbouring rows or columns, from the first to the last."""
    count = min(max(_CELLS, length // _WIDEST_STEP), _MOST_CELLS, max(length // 2, 1))
    firsts = np.linspace(0, max(length - 2, 0), count).astype(int)
    return np.ravel(np.minimum(firsts[:, None] + np.arange(2), length - 1))


def _medians(values: Array) -> Array:
    return np.array([quantile(channel, 0.5) for channel in values.T])


def _shading(values: Array, design: Array) -> Array:
    """Coefficients that fit the slopes between neighbouring samples, by least absolute deviations.

    Objects of any size and polarity change only the few slopes that cross their outlines.
    """
    slopes, terms = (
        np.vstack([np.diff(each, axis=axis).reshape(-1, each.shape[2]) for axis in (0, 1)])
        for each in (values, design)
    )
    seen = np.isfinite(slopes).all(1)
    slopes, terms, weights = slopes[seen], terms[seen], np.ones(seen.sum())
    coefficients = np.zeros((design.shape[2], values.shape[2]))
    for _ in range(4 if len(slopes) > 10 * len(coefficients) else 0):
        weighted = terms.T * weights
        normal = weighted @ terms + 1e-9 * np.eye(len(coefficients))
        coefficients = np.linalg.solve(normal, weighted @ slopes)
        misfit = np.abs(slopes - terms @ coefficients).max(1)
        weights = 1 / (misfit / (quantile(misfit, 0.5) or 1) + 1)
    return coefficients


def _background(sample: Array, down: Array, across: Array) -> Array:
    """The median of each channel or, where shading outweighs all else, a polynomial."""
    step = max(math.isqrt(int(np.isfinite(sample[0]).sum()) // 900), 1)
    values = np.moveaxis(sample[:, ::step, ::step], 0, -1)
    seen = np.isfinite(values).all(-1)
    if not seen.any():
        return np.nanmedian(sample, (1, 2), keepdims=True)
    design = np.kron(down[::step], across[::step]).reshape(*seen.shape, -1)
    coefficients, level = _shading(values, design), _medians(values[seen])
    flattened = values[seen] - design[seen] @ coefficients
    coefficients[0] = _medians(flattened)
    before, after = np.abs(values[seen] - level), np.abs(flattened - coefficients[0])
    if 3 * quantile(after, 0.6) < quantile(before, 0.6):
        return coefficients.T.reshape(-1, _TERMS, _TERMS)
    return level[:, None, None]


def _noise(sample: Array, image: Image) -> float:
    """From the median step between neighbours or, if sensors smear it, between next neighbours.

    It sets the `knee`, so the weights of every network that follows depend on it.
    """
    grey = image.patches(6, 8).grey(np.float64)
    smeared = 0.85 * np.diff(grey[:, ::2], 2) / math.sqrt(3)  # second differences ignore shading
    steps = np.abs(sample[:, ::4, ::2] - sample[:, ::4, 1::2]), np.abs(smeared)
    # The median step between two samples of unit noise is 0.954.
    return max(quantile(np.append(each[np.isfinite(each)], 0), 0.5) for each in steps) / 0.954


def _surface(background: Array, down: Array, across: Array) -> Array:
    """Summed term by term, so that a pixel's value does not depend on the tile."""
    if background.shape[1] == 1:
        return background
    along = sum(background[:, :, k, None] * across[:, k] for k in range(_TERMS))
    return np.asarray(sum(down[:, k, None] * np.asarray(along)[:, k, None] for k in range(_TERMS)))


def _unlike_noise(values: Array) -> float:
    """Their skewness, or a third of how far their kurtosis is below a Gaussian's if more."""
    if not (values := values[np.isfinite(values)].astype(float)).size:
        return 0.0
    values = values.clip(quantile(values, 1 - _TOP), quantile(values, _TOP))
    values = (values - values.mean()) / (spread := values.std() or math.inf)
    squares = values * values
    flatness = 3 - squares @ squares / len(values) if spread < math.inf else math.inf
    return float(max(abs(squares @ values) / len(values), flatness / 3))


def _emptiness(deviations: Array) -> float:
    """1 if the deviations are as symmetric as noise, and 0 if they are skewed or have two modes.

    Crowded objects vary as much as blotches do, so their spread cannot tell them apart.
    """
    return float(np.interp(_unlike_noise(deviations), _SKEWED, [1, 0]))


def _emptiness_of_detail(image: Image) -> float:
    """The same for two bands of fine detail, which show the seams of a confluent colony."""
    from graphvision_nodes.ops.filters import gaussian

    shape = np.minimum(image.extent, _DETAIL).tolist()
    corner = (np.subtract(image.extent, shape) // 2).tolist()
    grey = image.crop(Region.at(corner, shape, image.extent)).floats().mean(0)
    blurred = np.array([gaussian(grey, sigma) for sigma in (0.7, 1.4, 2.8)])
    score = max(map(_unlike_noise, np.diff(blurred, axis=0)))
    chance = max(0.8 * _DETAIL / math.sqrt(grey.size), 1)  # few pixels are skewed by chance
    return float(np.interp(score / chance, _SKEWED_DETAIL, [1, 0]))


@node(
    samples=True,
    memory=8,
    dims=(2, 3),
    fit=Fit(
        ("over_blotches",),
        "graphvision_nodes.fitting.objects:fit_contrast",
        effort=0.05,
        inherited=False,
    ),
)
def estimate_contrast(image: Image, *, over_blotches: NonNegativeFloat = 0.0) -> Contrast:
    """An image's background and contrast, for `normalise`.

    Hot pixels are ignored.

    Args:
        image: A plane or a volume. Only a regular sample of its pixels is read.
        over_blotches: In a field that looks empty, full contrast is at least this many times what
            the background varies by beyond white noise. `graphvision fit` sets it to 0 if your
            objects are so crowded that they look like such blotches.
    """
    is_volume, image = image.dims == 3, image.measured()
    varies_by = estimate_background(image).background.noise.max() if over_blotches else 0
    blotches = over_blotches * (varies_by - (image.noise or 0))
    image = image.patches(16, 32) if is_volume else image
    rows, columns = map(_positions, image.extent)
    sample = sample_grid(image, rows, columns)
    if not np.isfinite(sample).all(0).any():
        return Contrast(np.zeros((len(sample), 1, 1)), 1.0, 0.5)
    down, across = _powers(rows, image.extent[0]), _powers(columns, image.extent[1])
    background = _background(sample, down, across)
    if is_volume:  # the mosaic of patches has no geometry, so fit a constant
        background = np.nanmedian(sample, (1, 2), keepdims=True)
    sample -= _surface(background, down, across)
    noise = _noise(sample, image)
    blotches *= _emptiness(sample.mean(0)) if blotches > 0 else 0
    # The minimum of each 2×2 cell ignores hot pixels.
    solid = np.abs(sample, out=sample).max(0)
    solid = np.minimum(solid[::2], solid[1::2])
    solid = np.minimum(solid[:, ::2], solid[:, 1::2])
    solid = np.append(solid[np.isfinite(solid)], 0)
    spread = max(quantile(solid, _TOP), solid.max() / 20, _LEAST_CONTRAST * noise)
    # Differences at the limit of the samples' precision are no contrast.
    least = _FEWEST_STEPS if image.channels.dtype.kind in "iu" else 1e-6 * np.abs(background).max()
    if blotches > spread and not is_volume:
        blotches *= _emptiness_of_detail(image)
    spread = max(spread or np.nanmax(sample), least, blotches) or 1.0
    knee = spread * min(0.5, max(4 * math.sqrt(noise / spread), 0.03) if noise else 0.5)
    return Contrast(background, float(spread), float(knee), noise)


@node(halo=0)
def normalise(image: Image, contrast: Contrast, *, tile: Tile = None) -> Image:
    """The image with its background at 0 and its full contrast at ±1, as learned models expect it.

    Larger deviations are compressed, by the inverse hyperbolic sine, so that dim objects stay
    visible beside bright ones. Gain, offset and dtype make no difference to the result.

    Args:
        image: A grey or colour image.
        contrast: The image's background and contrast, from `estimate_contrast`.
    """
    from graphvision_nodes.preprocess._normalise import compress

    tile, dtype = tile or Region.whole(image.extent), image.channels.dtype
    samples = image.floats(np.float32 if dtype.itemsize <= 2 else np.float64)
    down = _powers(tile.top + np.arange(tile.height), tile.image_height)
    across = _powers(tile.left + np.arange(tile.width), tile.image_width)
    centred = samples - _surface(contrast.background, down, across).astype(samples.dtype)
    centred /= contrast.knee
    normal = centred.clip(-1e6, 1e6, out=centred).astype(np.float32, copy=False)
    compress(normal.ravel(), 1 / (full := math.asinh(contrast.spread / contrast.knee)))
    noise = max(contrast.noise / contrast.knee / full, 1e-3)
    return replace(image.with_channels(normal), levels=2.0, noise=noise)
