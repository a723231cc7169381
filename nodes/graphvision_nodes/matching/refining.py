"""Refining poses to sub-pixel accuracy."""

from dataclasses import replace

import numpy as np

from graphvision import Array, node, parallel_map
from graphvision_nodes.matching.outlines import ROUND
from graphvision_nodes.matching.search import Candidates, Poses

_WIDTHS = np.array([2.5, 1.5, 1, 0.7, 0.5, 0.4, 0.3])  # of the robust loss, in reduced pixels
_ALIGNED_POINTS = 80  # a lower bound; more add time and little accuracy
_CORRELATION_LENGTH = 4.3  # reduced pixels of edge over which blur correlates the edgels' errors
_BATCH = 64  # poses
_LOCKED = 1e15
_OVERSHOOT = 2.0  # reduced pixels by which a pose may leave the range searched


def batches(count: int) -> list[slice]:
    return [slice(first, first + _BATCH) for first in range(0, max(count, 1), _BATCH)]


@node
def refine_poses(poses: Poses) -> Poses:
    """Adjusts each pose until the outline lies on the edgels, ignoring parts that meet none.

    Args:
        poses: Coarse poses, from `propose_poses`.
    """
    return replace(poses, kinds=tuple(_refine(kind, poses) for kind in poses.kinds))


def _stride(kind: Candidates) -> int:
    return max(len(kind.outline.points) // _ALIGNED_POINTS, 1)


def pose_errors(kind: Candidates, poses: Poses, seen: Array, squared_gaps: Array) -> Array:
    """The standard errors of x, y (pixels), the angle (degrees) and the scale: (poses, 4).

    They come from the scatter of the edgels about the outline, so they widen for a part that is
    bent or worn. `seen` and `squared_gaps` are (poses, points).
    """
    outline, reduction = kind.outline, poses.edgels.reduction
    size = abs(kind.turns)
    normals = (kind.turns / size)[:, None] * outline.normals
    lever = size[:, None] * outline.normals * outline.points.conj()
    jacobian = np.stack([normals.real, normals.imag, lever.imag, lever.real], 1)
    spacing = size[:, None] * outline.lengths / reduction
    weights = seen * np.minimum(spacing / _CORRELATION_LENGTH, 1 / _stride(kind))
    free = np.array([True, True, np.ptp(kind.angles) > 0, np.ptp(poses.scales) > 0])
    freedom = np.maximum(1 - free.sum() / weights.sum(1).clip(1e-9), 0.1)
    variance = reduction**2 * (seen * squared_gaps).sum(1) / seen.sum(1).clip(1e-9) / freedom
    jacobian = jacobian[:, free]
    matrix = (jacobian * weights[:, None]) @ jacobian.transpose(0, 2, 1) + 1e-9 * np.eye(free.sum())
    errors = np.zeros((len(size), 4))
    errors[:, free] = np.sqrt(variance[:, None] * np.einsum("nii->ni", np.linalg.inv(matrix)))
    errors[:, 2] = np.degrees(errors[:, 2]) if outline.symmetry != ROUND else 180 / np.sqrt(3)
    errors[:, 3] *= size
    return errors


def _refine(kind: Candidates, poses: Poses) -> Candidates:
    from graphvision_nodes.matching._edgels import align

    arms = kind.outline.arms(poses.edgels.reduction)
    radius = abs(arms).max()
    some = slice(None, None, _stride(kind))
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
