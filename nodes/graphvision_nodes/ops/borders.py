"""Where regions meet, and what the evidence says there."""

from collections.abc import Iterable

import numpy as np

from graphvision import Array, Evidence, label_indices
from graphvision_nodes.labels import BOUNDARY


def cracks(labels: Array) -> tuple[Array, Array]:
    """Flat indices of the 4-neighbours whose labels differ. Each pair comes in both orders."""
    width, flat = labels.shape[1], labels.ravel()
    above = np.flatnonzero(flat[:-width] != flat[width:])
    left = np.flatnonzero(flat[:-1] != flat[1:])
    left = left[left % width != width - 1]
    first, second = np.r_[above, left], np.r_[above + width, left + 1]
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


def ranked(height: Array, wanted: Array) -> Array:
    """Flat indices of `wanted` pixels, lowest float32 first, and ties in reading order."""
    pixels = np.flatnonzero(wanted)
    # Sorting a height's bits together with its index is several times faster than a stable argsort.
    bits = (height.take(pixels) + np.float32(0)).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | pixels
    keys.sort()
    order: Array = keys.astype(np.int32)
    return order


def log_ratio(evidence: Evidence, pixels: Array | None = None) -> Array:
    """How much likelier a boundary makes the observation, in nats: everywhere, or at `pixels`."""
    if pixels is not None:
        evidence = evidence.map_pixels(lambda a: a.reshape(*a.shape[:-2], 1, -1).take(pixels, -1))
    boundary = label_indices(evidence.labels, BOUNDARY)
    prior = evidence.prior.per_pixel

    def mixture(members: list[int]) -> Array:
        if len(members) == 1:
            return np.asarray(evidence.relative[members[0]])
        return np.asarray(
            (evidence.relative[members] * prior[members]).sum(0) / prior[members].sum(0)
        )

    others = [index for index in range(len(prior)) if index not in boundary]
    ratio: Array = np.log(
        mixture(boundary).clip(1e-37) / mixture(others).clip(1e-37), dtype=np.float32
    )
    return ratio if pixels is None else ratio[0]
