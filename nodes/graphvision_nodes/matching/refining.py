"""Refining poses below a pixel."""

from dataclasses import replace

import numpy as np

from graphvision import node, parallel_map
from graphvision_nodes.matching.search import Candidates, Poses

_WIDTHS = np.array([2.5, 1.5, 1, 0.7, 0.5, 0.4, 0.3])  # of the robust loss, in reduced pixels
_ALIGNED_POINTS = 80  # at least; more add time and little accuracy
_BATCH = 64  # poses
_LOCKED = 1e15
_OVERSHOOT = 2.0  # reduced pixels by which a pose may leave the range searched


def batches(count: int) -> list[slice]:
    return [slice(first, first + _BATCH) for first in range(0, max(count, 1), _BATCH)]


@node
def refine_poses(poses: Poses) -> Poses:
    """Move each pose until the outline lies on the edgels, ignoring those parts that meet none."""
    return replace(poses, kinds=tuple(_refine(kind, poses) for kind in poses.kinds))


def _refine(kind: Candidates, poses: Poses) -> Candidates:
    from graphvision_nodes.matching._edgels import align

    arms = kind.outline.arms(poses.edgels.reduction)
    radius = abs(arms).max()
    some = slice(None, None, max(len(arms) // _ALIGNED_POINTS, 1))
    sample = arms[some].copy(), kind.outline.normals[some].copy()
    free = [radius**2 if low < high else _LOCKED for low, high in (poses.scales, kind.angles)]
    stiffness = 0.3 * np.array([1, 1, *free])
    places, turns = kind.places.copy(), kind.turns.copy()

    def move(batch: slice) -> None:
        align(poses.edgels.arrays, *sample, places[batch], turns[batch], stiffness, _WIDTHS)

    parallel_map(move, batches(len(places)))
    middle, half = np.mean(kind.angles), np.ptp(kind.angles) / 2
    period = 2 * np.pi / max(kind.outline.symmetry, 1)
    angles = (period / 2 - np.angle(turns) - middle) % period - period / 2
    scales, slack = abs(turns), _OVERSHOOT / radius
    within = (abs(angles) < half + slack) & (abs(scales - scales.clip(*poses.scales)) < slack)
    turns = scales * np.exp(-1j * (middle + angles))
    return kind._replace(places=places[within], turns=turns[within])
