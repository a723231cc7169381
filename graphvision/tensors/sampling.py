"""Statistics of an image from small patches of it, so that it need not be in memory."""

from typing import Any

import numpy as np

from graphvision.tensors.base import Array

BLOCK = 8  # patches start on multiples of this, so that none straddles two blocks of a JPEG
_TRIMMED_MEAN = 0.5586  # of |z| for a standard normal z, without its largest fifth
_HEADROOM = 1.5  # for the extremes that the patches miss
_LEAST_RANGE = 20  # in units of the noise; with less, a detector would expect edges in the noise


def patch_spans(length: int, count: int, side: int) -> list[slice]:
    """`count` evenly spread patches along one axis. A short axis gets one patch for most of it."""
    if length <= count * side:
        start = length % BLOCK // 2
        return [
            slice(start, start + length // BLOCK * BLOCK) if length >= BLOCK else slice(0, length)
        ]
    starts = ((2 * i + 1) * length // (2 * count) - side // 2 for i in range(count))
    return [slice(start // BLOCK * BLOCK, start // BLOCK * BLOCK + side) for start in starts]


def mosaic(planes: Any, rows: list[slice], columns: list[slice]) -> Array:
    """The patches of a lazy or plain array (..., H, W), laid side by side."""
    if isinstance(planes, np.ndarray):
        strips = np.concatenate([planes[..., row, :] for row in rows], -2)
        return np.concatenate([strips[..., column] for column in columns], -1)
    return np.block([[planes[..., row, column] for column in columns] for row in rows])


def range_and_noise(grey: Array) -> tuple[float, float]:
    """The range of the samples, outliers aside, and a rough standard deviation of their noise.

    NaN is unobserved. A constant picture gets a range of 1.
    """
    samples = np.sort(grey, None)
    samples = samples[: np.count_nonzero(~np.isnan(samples))]
    tail = len(samples) // 500
    spread = float(samples[-1 - tail] - samples[tail]) if len(samples) else 0.0
    # Neighbouring 2×2 squares share no pixel, and none straddles two patches.
    steps = grey[:-1:2] - grey[1::2]
    detail = np.abs(steps[:, :-1:2] - steps[:, 1::2]).ravel()
    detail = np.sort(detail[~np.isnan(detail)])
    quiet = detail[: len(detail) * 4 // 5]
    noise = float(quiet.mean()) / (2 * _TRIMMED_MEAN) if len(quiet) else 0.0
    levels = max(_HEADROOM * spread, _LEAST_RANGE * noise) or 1.0
    return levels, max(noise, levels / 1000)
