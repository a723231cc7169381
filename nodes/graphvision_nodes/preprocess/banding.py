"""Offsets that a sensor or a scanner adds to each row or column."""

import math

import numpy as np

from graphvision import Array, Image, Region
from graphvision_nodes.preprocess.sampling import sample_grid
from graphvision_nodes.preprocess.spectrum import quantile

_FEWEST, _TESTED = 48, (96, 128)  # lines, and samples along each, of the part that is tested
_SAMPLES = 256  # along each line, to measure its offset
_LONGEST = 1024  # of a line in the part that is tested
_AROUND = 33  # lines, whose median is what a line would be without its offset
_MAD, _ERROR_OF_MEDIAN = 0.674, 1.25  # of unit noise; the latter times √samples
_SIGNIFICANT, _STRONGEST = 2.5, 2.0  # times the offsets' error; times the noise of a pixel
_INDEPENDENT = -0.85, -0.35  # independent offsets' second differences are correlated by -2/3
_PERIODIC = 0.5  # a correlation at a longer lag, which chance seldom reaches
_MOST_ERROR = 0.25  # in a busy scene, weak bands are measured too roughly to be worth removing
_OUTLYING = 3.0  # standard deviations of the noise
_REAL, _FLANK = 5.5, 5  # standard deviations, beyond which a line is real; the lines that it spans


def _spread(values: Array) -> float:
    return quantile(abs(values).ravel(), 0.5) / _MAD


def _medians(lines: Array) -> Array:
    """Of the observed samples of each line; NaN if it has none."""
    middles = np.count_nonzero(np.isfinite(lines), 1, keepdims=True) // 2
    return np.take_along_axis(np.sort(lines), middles, 1)[:, 0]


def _shared_bends(lines: Array) -> Array | None:
    """The second differences of the lines' levels, if they are near the size of the noise."""
    bends = np.diff(lines[:, np.isfinite(lines).mean(0) > 0.5], 2, 0)
    bends = bends[np.isfinite(bends).all(1)]
    if min(bends.shape) < _FEWEST - 2:
        return None
    shared = _medians(bends)
    size, noise = _spread(shared), _spread(bends[::2, ::2] - shared[::2, None])
    error = _ERROR_OF_MEDIAN * noise / math.sqrt(bends.shape[1])
    is_band = _SIGNIFICANT * error < size < _STRONGEST * noise
    return shared.clip(-2.5 * size, 2.5 * size) if is_band else None


def _are_independent(bends: Array) -> bool:
    """A real pattern of stripes is regular."""
    by_lag = np.array([bends[lag:] @ bends[:-lag] for lag in range(1, _FEWEST - 2)]) / (
        bends @ bends
    )
    return bool(_INDEPENDENT[0] < by_lag[0] < _INDEPENDENT[1] and by_lag[2:].max() < _PERIODIC)


def _offsets(lines: Array) -> tuple[Array, float]:
    """Each line's offset, and their error as a share of their size.

    The offset is 0 along a real line, which stands far out from the others.
    """
    from scipy import ndimage

    is_seen = np.isfinite(lines)
    filled = np.where(is_seen, lines, np.median(lines[is_seen]))
    around = np.array([ndimage.median_filter(each, _AROUND, mode="mirror") for each in filled.T]).T
    excess = lines - around
    residuals = abs(excess - _medians(excess)[:, None])
    # An object along part of a line would pull its median.
    excess[residuals > _OUTLYING * _spread(residuals[is_seen])] = np.nan
    offsets, first, second = map(_medians, (excess, *np.array_split(excess, 2, 1)))
    size = _spread(offsets[np.isfinite(offsets)]) or math.inf
    is_real = ndimage.maximum_filter1d(abs(offsets) > _REAL * size, _FLANK)
    doubts = np.nan_to_num(first - second)[~is_real] / 2
    return np.where(is_real, 0, np.nan_to_num(offsets)), math.sqrt(np.mean(doubts**2)) / size


def _spaced(length: int, count: int) -> Array:
    return np.linspace(0, length - 1, min(count, length)).astype(int)


def line_offsets(image: Image, axis: int) -> Array | None:
    """The offset of each row (`axis` 0) or column (1) as (channels, lines), if they have any."""
    turned = np.s_[:: 1 - 2 * axis]
    count, length = image.extent[turned]
    shape = np.minimum((_TESTED[0], _LONGEST)[turned], image.extent).tolist()
    middle = image.crop(
        Region.at((np.subtract(image.extent, shape) // 2).tolist(), shape, image.extent)
    )
    step = max(shape[1 - axis] // _TESTED[1], 1)
    tested = middle.map_pixels(lambda array: array.swapaxes(-2, axis - 2)[..., ::step])
    if _shared_bends(tested.grey()) is None:
        return None
    samples = sample_grid(image, *(np.arange(count), _spaced(length, _SAMPLES))[turned])
    samples = samples.swapaxes(1, 1 + axis)
    if (bends := _shared_bends(samples.mean(0))) is None or not _are_independent(bends):
        return None
    offsets, errors = zip(*map(_offsets, samples), strict=True)
    return np.array(offsets) if np.mean(errors) < _MOST_ERROR else None
