"""Regions as runs of pixels along the last axis, which makes measuring them cheap."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.strips import by_strips


class Statistics(NamedTuple):
    """Of each region's finite values. All but `total` are NaN for a region that has none."""

    mean: Array
    total: Array
    deviation: Array
    least: Array
    greatest: Array


class Runs:
    """The regions of a label array of any number of dimensions. 0 is the background.

    Attributes:
        names: The labels that occur, in rising order. Results have a row for each.
        row: For each run, the index of its label in `names`. Runs are sorted by it.
        start: For each run, the flat index of its first pixel.
        length: For each run, how many pixels it has.
    """

    def __init__(self, labels: Array) -> None:
        self.shape, flat = labels.shape, labels.ravel()
        width = labels.shape[-1]

        def cuts_in(rows: slice) -> Array:
            part = flat[rows.start * width : rows.stop * width]
            changes = np.empty(part.size, bool)
            np.not_equal(part[1:], part[:-1], out=changes[1:])
            changes[::width] = True
            return np.asarray(np.flatnonzero(changes) + rows.start * width)

        cuts = np.concatenate([*by_strips(cuts_in, flat.size // width, flat.size), [flat.size]])
        own = flat[cuts[:-1]]
        order = np.flatnonzero(own)
        order = order[np.argsort(own[order], kind="stable")]
        self.start, self.length, own = cuts[order], np.diff(cuts)[order], own[order]
        is_first = np.diff(own, prepend=0) != 0
        self._firsts = np.flatnonzero(is_first)
        self.names, self.row = own[self._firsts], np.cumsum(is_first) - 1

    def total(self, per_run: Array) -> Array:
        return np.add.reduceat(per_run, self._firsts, axis=-1)

    @cached_property
    def area(self) -> Array:
        return self.total(self.length)

    @cached_property
    def origins(self) -> Array:
        """(dimensions, runs): the coordinates of each run's first pixel."""
        return np.array(np.unravel_index(self.start, self.shape))

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The least and the greatest coordinates of each region, (dimensions, regions) each."""
        last = self.origins.copy()
        last[-1] += self.length - 1
        lowest = np.minimum.reduceat(self.origins, self._firsts, axis=1)
        return lowest, np.maximum.reduceat(last, self._firsts, axis=1)

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Centroids, (dimensions, regions), and covariances, (regions, dimensions, dimensions)."""
        middles = self.origins.astype(float)
        middles[-1] += (self.length - 1) / 2
        centroid = self.total(middles * self.length) / self.area
        offsets = middles - centroid[:, self.row]
        products = offsets[:, None] * offsets * self.length
        products[-1, -1] += self.length * (self.length**2 - 1) / 12
        return centroid, np.moveaxis(self.total(products) / self.area, -1, 0)

    def statistics(self, values: Array) -> Statistics:
        """Of an array shaped like the labels."""
        precision = np.result_type(values.dtype.newbyteorder("="), np.float32)
        flat = np.ascontiguousarray(values, precision).ravel()
        firsts = np.append(self._firsts, len(self.row))

        def describe(some: slice) -> Array:
            found = np.zeros((5, some.stop - some.start))
            _describe(flat, self.start, self.length, firsts[some.start : some.stop + 1], found)
            return found

        return Statistics(*np.hstack(by_strips(describe, len(self.names), int(self.area.sum()))))

    def exposed(self, shift: int) -> Array:
        """How many of each plane region's pixels lack it in the next row, `shift` to the right."""
        counts, (y, x) = np.zeros(len(self.names)), self.origins
        _count_covered(self.row, y, x, x + self.length, shift, counts)
        return np.asarray(self.area - counts)

    def convex_area(self) -> Array:
        """How many pixel centres lie in the convex hull of each plane region's pixel edges."""
        (y, x), counts = self.origins, np.empty(len(self.names))
        _count_hulls(y, x, x + self.length - 1, np.append(self._firsts, len(y)), counts)
        return counts


@kernel
def _describe(values: Array, start: Array, length: Array, firsts: Array, found: Array) -> None:
    for region in range(len(firsts) - 1):
        # Sums are taken about a value of the region's own, so that an offset costs no precision.
        origin: float = np.float64(values[start[firsts[region]]])
        origin = origin if np.isfinite(origin) else 0.0
        count, total, squares, least, greatest = 0.0, 0.0, 0.0, np.inf, -np.inf
        for run in range(firsts[region], firsts[region + 1]):
            for value in values[start[run] : start[run] + length[run]]:
                if abs(value) < np.inf:
                    offset = value - origin
                    count, total, squares = count + 1, total + offset, squares + offset * offset
                    least = value if value < least else least
                    greatest = value if value > greatest else greatest
        mean = total / count
        found[0, region], found[1, region] = origin + mean, origin * count + total
        found[2, region] = np.sqrt(max(squares / count - mean * mean, 0.0)) if count else np.nan
        found[3, region] = least if count else np.nan
        found[4, region] = greatest if count else np.nan


@kernel
def _count_covered(
    row: Array, y: Array, left: Array, right: Array, shift: int, counts: Array
) -> None:
    below = 0  # the first run that may lie under this one
    for run in range(len(row)):
        region, line, start, stop = row[run], y[run] + 1, left[run] + shift, right[run] + shift
        while below < len(row) and (row[below], y[below], right[below]) <= (region, line, start):
            below += 1
        for other in range(below, len(row)):
            if row[other] != region or y[other] != line or left[other] >= stop:
                break
            counts[region] += min(stop, right[other]) - max(start, left[other])


@kernel
def _left_of_hull(y: Array, x: Array, corners: Array) -> int:
    """The sum over rows of the first column inside the hull, from the leftmost pixels of runs.

    Coordinates are doubled, so that the middles of the pixels' edges are whole numbers.
    """
    count = 0
    for run in range(len(y)):
        if run and y[run] == y[run - 1]:
            continue
        for side in (-1, 0, 1):
            v, u = 2 * y[run] + side, 2 * x[run] - (side == 0)
            if count and v == corners[count - 1, 0]:
                count -= 1
                u = min(u, corners[count, 1])
            while count > 1:
                v0, u0 = corners[count - 2, 0], corners[count - 2, 1]
                if (corners[count - 1, 1] - u0) * (v - v0) < (u - u0) * (
                    corners[count - 1, 0] - v0
                ):
                    break
                count -= 1
            corners[count, 0], corners[count, 1] = v, u
            count += 1
    total, at = 0, 0
    for row in range(y[0], y[-1] + 1):
        while corners[at + 1, 0] < 2 * row:
            at += 1
        v0, u0, rise = corners[at, 0], corners[at, 1], corners[at + 1, 0] - corners[at, 0]
        total -= -(u0 * rise + (corners[at + 1, 1] - u0) * (2 * row - v0)) // (2 * rise)
    return total


@kernel
def _count_hulls(y: Array, left: Array, right: Array, firsts: Array, counts: Array) -> None:
    corners = np.empty((3 * len(y), 2), np.int64)
    for region in range(len(counts)):
        runs = slice(firsts[region], firsts[region + 1])
        rows = y[runs]
        first_columns = _left_of_hull(rows, left[runs], corners)
        # The right side is the left side of the region turned by half a circle.
        last_columns = -_left_of_hull(-rows[::-1], -right[runs][::-1], corners)
        counts[region] = last_columns - first_columns + rows[-1] - rows[0] + 1
