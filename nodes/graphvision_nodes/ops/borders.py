"""Where regions meet, and sums over regions."""

import math
from collections.abc import Iterable

import numpy as np

from graphvision import Array


def cracks(labels: Array) -> tuple[Array, Array]:
    """Flat indices of the neighbours along any axis whose labels differ, in both orders."""
    flat, firsts, seconds = labels.ravel(), [], []
    for axis, length in enumerate(labels.shape):
        step = math.prod(labels.shape[axis + 1 :])
        before = np.flatnonzero(flat[:-step] != flat[step:])
        firsts.append(before[before // step % length != length - 1] if axis else before)
        seconds.append(firsts[-1] + step)
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    return np.r_[first, second], np.r_[second, first]


def sums_by(labels: Array, rows: Iterable[Array], count: int) -> Array:
    """The sum of each row over each label below `count`: (rows, count)."""
    return np.array([np.bincount(labels, row, count) for row in rows], float)


def mean_by(labels: Array, values: Array, count: int) -> Array:
    """The mean of the values of each label below `count`; 0 for a label with none."""
    means: Array = np.bincount(labels, values, count) / np.bincount(labels, None, count).clip(1)
    return means


def grown(mask: Array, steps: int) -> Array:
    """Dilate by an octagon. Shifts are many times faster than SciPy's general dilation."""
    mask = mask.copy()
    for step in range(steps):
        source = mask.copy()
        mask[1:] |= source[:-1]
        mask[:-1] |= source[1:]
        if step % 2:
            source = mask.copy()
        mask[:, 1:] |= source[:, :-1]
        mask[:, :-1] |= source[:, 1:]
    return mask


def renumbered(labels: Array) -> Array:
    """The same regions, numbered from 1 without gaps. 0 stays 0."""
    used = np.bincount(labels.ravel()) > 0
    used[0] = False
    return np.cumsum(used, dtype=np.int32)[labels]
