"""The noise of a picture with no flat block, such as a grid of dots or a checkerboard.

The spectra of its blocks overstate the noise, because each block holds edges. Two other measures
do not: the quietest pairs of pixels, and the frequencies between a regular pattern's peaks.
"""

import math
from collections.abc import Callable

import numpy as np

from graphvision import Array
from graphvision_nodes.preprocess.sampling import BLOCK

SIDE = 64  # of the square whose spectrum is taken
_TRIMMED_MEAN = 0.3606  # of the smallest two fifths of |a - b|, for a and b of variance 1
_MOST_BLOCKS = 128
_DENSE = 10  # an image may be all pattern if its spread is under this many times the noise
_WINDOW = np.outer(*[np.hanning(SIDE + 2)[1:-1]] * 2)
_RINGS = np.rint(SIDE * np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))).ravel()
_LOW_RINGS = slice(SIDE // 8, SIDE // 5)  # the frequencies of a block's low band
_ORDER = np.argsort(_RINGS, kind="stable")
_STARTS = np.searchsorted(_RINGS[_ORDER], np.arange(SIDE // 2 + 1))


def noise_beneath(
    apparent: float, blocks: Array, spread: float, least: float, square: Callable[[], Array]
) -> float | None:
    """The true noise, if the `apparent` noise in the blocks' spectra is mostly a pattern.

    Args:
        blocks: (blocks, 64) samples of one channel.
        spread: The spread of those samples.
        least: The least noise to assume.
        square: Reads the image's central square of `SIDE` pixels, on the same scale.
    """
    quiet, most = _between_edges(blocks, least)
    if apparent <= most and spread < _DENSE * apparent:
        quiet = max(_between_peaks(square()), least)
        most = 2 * quiet
    return quiet if apparent > most else None


def _between_edges(blocks: Array, least: float) -> tuple[float, float]:
    """The noise in the quietest pairs of pixels, and the most apparent noise that it explains.

    Correlated noise shows less in adjacent pixels than in those two apart, so it explains more.
    """
    squares = blocks[:: len(blocks) // _MOST_BLOCKS + 1].reshape(-1, BLOCK, BLOCK)
    both = np.concatenate([squares, squares.swapaxes(1, 2)], dtype=np.float32)

    def scale(lag: int) -> float:
        steps = np.abs(both[:, lag:] - both[:, :-lag]).ravel()
        count = len(steps) * 2 // 5
        return max(float(np.partition(steps, count)[:count].mean()) / _TRIMMED_MEAN, least)

    near, far = scale(1), scale(2)
    return near, 2.5 * far * min(far / near, 2)


def _between_peaks(square: Array) -> float:
    """The noise at low frequencies, if most of the square's power lies in peaks; else infinity."""
    if square.shape != (SIDE, SIDE) or np.isnan(square).any():
        return math.inf
    power = np.abs(np.fft.rfft2((square - square.mean()) * _WINDOW)).ravel() ** 2
    rings = np.split(power[_ORDER] / np.sum(_WINDOW**2), _STARTS)[1:-1]
    # The median of an exponential distribution is log 2 times its mean.
    usual = [np.partition(ring, len(ring) // 2)[len(ring) // 2] / math.log(2) for ring in rings]
    peaks = sum(ring[ring > 15 * level].sum() for ring, level in zip(rings, usual, strict=True))
    is_regular = peaks > 0.7 * sum(ring.sum() for ring in rings[3:])
    return math.sqrt(np.median(usual[_LOW_RINGS])) if is_regular else math.inf
