"""The most probable division of a curve into lines and arcs, by dynamic programming.

Costs are in nats: half of χ² for a piece's points, plus a penalty for each piece.
"""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel

_LINE_COST, _ARC_COST = 3.0, 4.5
_OUTLIER_COST = 0.8  # for each point that belongs to no piece
_PRUNING_MARGIN = 2 * _ARC_COST  # a start that costs this much more than the best is dropped
_OUTLIER = -1


@inlined
def _add_point(sums: Array, x: float, y: float, weight: float) -> None:
    z = x * x + y * y
    for k, term in enumerate((1.0, x, y, z, x * x, x * y, x * z, y * z, z * z)):
        sums[k] += weight * term


@inlined
def _cost(sums: Array) -> float:
    """The cost of the best line or arc through the points. The arc is Kåsa's algebraic fit."""
    total = sums[0]
    x, y, z = sums[1] / total, sums[2] / total, sums[3] / total
    xx, xy = sums[4] - x * sums[1], sums[5] - x * sums[2]
    yy = sums[3] - sums[4] - y * sums[2]
    line: float = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    if line / 2 < _ARC_COST - _LINE_COST:
        return _LINE_COST + line / 2
    xz, yz, zz = sums[6] - z * sums[1], sums[7] - z * sums[2], sums[8] - z * sums[3]
    determinant = xx * yy - xy * xy
    a, b = (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
    diameter_squared = a * a + b * b + 4 * (z - a * x - b * y)
    arc: float = (zz - a * xz - b * yz) / diameter_squared
    return min(_LINE_COST + line / 2, _ARC_COST + arc / 2)


@kernel
def _best_starts(places: Array, weights: Array, origin: int) -> Array:
    """For each count of points from `origin`, where their last piece starts, or _OUTLIER."""
    size = len(places)
    best, starts = np.zeros(size + 1), np.empty(size + 1, np.int64)
    was_optimal = np.zeros(size, np.bool_)
    active, sums = np.empty(size, np.int64), np.zeros((size, 9))
    was_optimal[0], count = True, 0
    for end in range(size):
        active[count] = end
        point = (origin + end) % size
        best[end + 1], starts[end + 1] = best[end] + _OUTLIER_COST, _OUTLIER
        kept = 0
        for k in range(count + 1):
            start = active[k]
            first = origin + start
            offset = places[point] - places[first - size if first >= size else first]
            _add_point(sums[start], offset.real, offset.imag, weights[point])
            total = best[start] + _cost(sums[start])
            if total < best[end + 1]:
                best[end + 1], starts[end + 1] = total, start
            # Thinning out old starts that were never optimal takes n log n time, not n².
            spacing = start & -start
            if total < best[end] + _PRUNING_MARGIN and (
                was_optimal[start] or end - start < 12 * spacing
            ):
                active[kept] = start
                kept += 1
        count = kept
        if starts[end + 1] != _OUTLIER:
            was_optimal[starts[end + 1]] = True
    return starts


@kernel
def partition(places: Array, weights: Array, bounds: Array, closed: Array, pieces: Array) -> None:
    """Numbers the points of each piece in `pieces`, and leaves outliers at 0.

    Curve k has the rows from bounds[k] up to bounds[k + 1]. Weights are inverse variances.
    """
    for curve in range(len(closed)):
        low, high = bounds[curve], bounds[curve + 1]
        size, origin = high - low, 0 * low  # a literal 0 would compile `_best_starts` twice
        starts = _best_starts(places[low:high], weights[low:high], origin)
        if closed[curve] and starts[size] != 0:
            # The first point is arbitrary, so go round again from a break that is far from it.
            end = size
            while end > size // 2:
                end = end - 1 if starts[end] == _OUTLIER else starts[end]
                origin = end or origin
            starts = _best_starts(places[low:high], weights[low:high], origin)
        end = size
        while end > 0:
            if starts[end] == _OUTLIER:
                end -= 1
                continue
            for k in range(starts[end], end):
                pieces[low + (origin + k) % size] = low + end
            end = starts[end]
