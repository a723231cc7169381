"""Where regions meet, and what the evidence says there."""

from collections.abc import Iterable

import numpy as np

from graphvision import Array, Likelihood, label_indices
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


def log_ratio(evidence: Likelihood, label: str = BOUNDARY) -> Array:
    """How much likelier the observation is under `label` than under the others, in nats."""
    chosen = np.isin(range(len(evidence.labels)), label_indices(evidence.labels, label))

    def mixture(members: Array) -> Array:
        prior = evidence.prior.per_pixel[members]
        total = (evidence.relative[members] * (prior / prior.sum(0))).sum(0)
        logs: Array = np.log(total.clip(1e-37))
        return logs

    ratio: Array = mixture(chosen) - mixture(~chosen)
    return ratio.astype(np.float32, copy=False)
