"""Summing a plane under a template, by Hough voting or by FFT."""

from typing import Literal, TypeAlias

import numpy as np

from graphvision import Array

Method: TypeAlias = Literal["cheapest", "hough", "fft"]

_VOTES_PER_FFT_STEP = 0.3  # the FFT's time per pixel and per log₂(size), in votes


def correlate(plane: Array, offsets: Array, method: Method = "cheapest") -> Array:
    """At each pixel, the sum of the plane at these (row, column) offsets; 0 beyond the frame."""
    if method == "cheapest":
        votes = np.count_nonzero(plane) * offsets.shape[1]
        method = (
            "hough" if votes < _VOTES_PER_FFT_STEP * plane.size * np.log2(plane.size) else "fft"
        )
    return _hough(plane, offsets) if method == "hough" else _fft(plane, offsets)


def count_in_frame(shape: tuple[int, ...], offsets: Array) -> Array:
    """At each pixel, how many of the offsets stay within the frame."""
    rows, columns = (
        np.isin(np.arange(size)[:, None] + along, np.arange(size)).astype(float)
        for size, along in zip(shape, offsets, strict=True)
    )
    counts: Array = rows @ columns.T
    return counts


def _hough(plane: Array, offsets: Array) -> Array:
    """Each nonzero pixel votes for every place that would put a point of the template on it."""
    down, across = abs(offsets).max(1)
    height, width = plane.shape
    votes = np.zeros((height + 2 * down, width + 2 * across))
    rows, columns = np.nonzero(plane)
    voters, weights = (rows + down) * votes.shape[1] + columns + across, plane[rows, columns]
    for shift in offsets[0] * votes.shape[1] + offsets[1]:
        np.add.at(votes.ravel(), voters - shift, weights)
    return votes[down : down + height, across : across + width]


def _fft(plane: Array, offsets: Array) -> Array:
    from scipy import fft

    shape = [fft.next_fast_len(size, True) for size in plane.shape + abs(offsets).max(1)]
    kernel = np.zeros(shape)
    np.add.at(kernel, (-offsets[0], -offsets[1]), 1)
    sums: Array = fft.irfft2(fft.rfft2(plane, shape) * fft.rfft2(kernel), shape)
    return sums[: plane.shape[0], : plane.shape[1]]
