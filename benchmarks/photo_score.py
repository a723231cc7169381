"""The BSDS500 score: each labeller's pixels are matched one to one with the reported ones."""

from collections.abc import Iterable

import numba
import numpy as np
from scipy.spatial import KDTree
from skimage.morphology import thin

REACH = 0.0075  # of the picture's diagonal
MOST_REPORTED = 0.06  # of the pixels; the best threshold passes under half as many


@numba.njit
def _matched_in_turn(starts: np.ndarray, partners: np.ndarray, drawn: int) -> np.ndarray:
    """Whether each report enlarges the largest matching of the reports before it.

    A report stays matched once it is, so one pass serves every threshold.
    """
    count = len(starts) - 1
    owner, holding = np.full(drawn, -1), np.full(count, -1)
    parent, seen = np.empty(count, np.int64), np.full(count, -1)
    queue = np.empty(count, np.int64)
    for report in range(count):
        queue[0], done, waiting, free = report, 0, 1, -1
        while done < waiting and free < 0:
            last, done = queue[done], done + 1
            for index in range(starts[last], starts[last + 1]):
                rival = owner[partners[index]]
                if rival < 0:
                    free = partners[index]
                elif seen[rival] < report:
                    seen[rival], parent[rival], queue[waiting] = report, last, rival
                    waiting += 1
        if free < 0:
            seen[queue[:waiting]] = count  # no later search can get through these either
        while free >= 0:
            owner[free] = last
            holding[last], free = free, holding[last]
            last = parent[last]
    return holding >= 0


def _votes(points: np.ndarray, boundaries: np.ndarray) -> np.ndarray:
    votes = np.zeros(len(points), int)
    for boundary in boundaries:
        drawn = np.argwhere(boundary)
        near = KDTree(drawn).query_ball_point(points, REACH * np.hypot(*boundary.shape))
        partners = np.array([partner for each in near for partner in each], np.int64)
        votes += _matched_in_turn(np.cumsum([0, *map(len, near)]), partners, len(drawn))
    return votes


def ods(results: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """The best F at one threshold, for pairs of a thin strength map and (labellers, H, W) masks."""
    strengths, votes, wanted = [], [], 0
    for strength, boundaries in results:
        reported = thin(strength > np.quantile(strength, 1 - MOST_REPORTED))
        order = np.argsort(-strength[reported])
        strengths.append(strength[reported][order])
        votes.append(_votes(np.argwhere(reported)[order], boundaries))
        wanted += boundaries.sum()
    ranked = np.concatenate(votes)[np.argsort(-np.concatenate(strengths))]
    precision = np.cumsum(ranked > 0) / np.arange(1, len(ranked) + 1)
    recall = np.cumsum(ranked) / wanted
    return float(np.max(2 * precision * recall / (precision + recall + 1e-12)))
