"""Scores for objects, in any number of dimensions. They are counts, so `+` pools images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from graphvision import Array, InputError
from graphvision_nodes.evaluation.scores import Tally, ratio


@dataclass(frozen=True)
class ObjectCounts(Tally):
    """How the objects that were found compare with the true ones.

    Attributes:
        matched: Pairs of a found and a true object that share over half of their union.
        found: Objects that were found.
        wanted: True objects.
        splits: True objects that hold most of two or more found ones.
        merges: Found objects that hold most of two or more true ones.
        miscounted: The absolute difference between `found` and `wanted`, summed over the images.
        images: How many images were scored.
    """

    matched: int = 0
    found: int = 0
    wanted: int = 0
    splits: int = 0
    merges: int = 0
    miscounted: int = 0
    images: int = 0

    @property
    def precision(self) -> float:
        return ratio(self.matched, self.found)

    @property
    def recall(self) -> float:
        return ratio(self.matched, self.wanted)

    @property
    def f_measure(self) -> float:
        return ratio(2 * self.matched, self.found + self.wanted)

    @property
    def count_error(self) -> float:
        """The miscount as a share of the true count. Errors in different images do not cancel."""
        return ratio(self.miscounted, self.wanted)


def _compact(labels: Array) -> Array:
    """Labels that can index a table no larger than the image. 0 stays the background."""
    if labels.min(initial=0) >= 0 and labels.max(initial=0) <= labels.size:
        return labels.astype(np.int64)
    return np.where(labels == 0, 0, np.unique(labels, return_inverse=True)[1] + 1)


def score_objects(found: ArrayLike, truth: ArrayLike, scored: Array | None = None) -> ObjectCounts:
    """Compare two label images, in which 0 is the background.

    Args:
        found: The objects that a pipeline found.
        truth: The true ones.
        scored: The pixels whose truth is known, if not all. Objects are compared on those alone,
            and a found object that lies mostly elsewhere counts only if it matches.
    """
    found, truth = _compact(np.asarray(found)), _compact(np.asarray(truth))
    if found.shape != truth.shape:
        raise InputError(f"the result has shape {found.shape} and the truth {truth.shape}")
    whole_area = np.bincount(found.ravel())
    found, truth = (
        (found.ravel(), truth.ravel()) if scored is None else (found[scored], truth[scored])
    )
    found_area, true_area = np.bincount(found, None, len(whole_area)), np.bincount(truth, None, 1)
    both = (found > 0) & (truth > 0)
    pairs, shared = np.unique(found[both] * len(true_area) + truth[both], return_counts=True)
    one, other = np.divmod(pairs, len(true_area))
    is_match = 3 * shared > found_area[one] + true_area[other]
    counted = 2 * found_area > whole_area
    counted[one[is_match]] = True
    pieces = np.bincount(other[(2 * shared > found_area[one]) & counted[one]])
    contents = np.bincount(one[2 * shared > true_area[other]])
    reported, wanted = int(counted[1:].sum()), int(np.count_nonzero(true_area[1:]))
    return ObjectCounts(
        matched=int(is_match.sum()),
        found=reported,
        wanted=wanted,
        splits=int((pieces > 1).sum()),
        merges=int((contents > 1).sum()),
        miscounted=abs(reported - wanted),
        images=1,
    )
