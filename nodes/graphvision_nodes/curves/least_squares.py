"""Lines and circles through many groups of points at once. Points are complex, x + iy."""

from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.curves.contours import Contours
from graphvision_nodes.ops.borders import mean_by, sums_by

_FEWEST_POINTS = 6
# An arc must bulge from its chord by this many times the scatter of its points.
BULGE_PER_SCATTER = 28
MAX_WAVINESS = 0.005  # the RMS distance of points from their line, over its length


class Line(NamedTuple):
    direction: Array  # a unit vector; the line passes through the centroid
    variances: Array  # of the offset and the angle
    residual: Array  # of each point


class Circle(NamedTuple):
    centre: Array
    radius: Array
    variances: Array  # of x, y and the radius
    residual: Array  # of each point


class Groups:
    """Weighted points in groups. `offset` is each one's position from its group's centroid."""

    def __init__(self, place: Array, weight: Array, group: Array, count: int) -> None:
        self.place, self.weight, self.group, self.count = place, weight, group, count
        self.total, x, y = self.sums(1.0, place.real, place.imag)
        self.centroid = (x + 1j * y) / self.total
        self.offset = place - self.centroid[group]

    def sums(self, *values: Array | float) -> Array:
        return sums_by(self.group, (self.weight * value for value in values), self.count)

    def mean(self, values: Array) -> Array:
        """The unweighted mean of each group."""
        return mean_by(self.group, values, self.count)

    def rms(self, values: Array) -> Array:
        return np.sqrt(self.mean(values**2))

    def line(self) -> Line:
        cos, sin = self.sums((self.offset**2).real, (self.offset**2).imag)
        direction = np.exp(0.5j * np.arctan2(sin, cos))
        turned = self.offset / direction[self.group]
        return Line(direction, 1 / self.sums(1.0, turned.real**2).clip(1e-30), turned.imag)

    def circle(self, steps: int = 5) -> Circle:
        """Refines Kåsa's linear fit, which is biased on short arcs, by `steps` of Gauss–Newton."""
        offset = self.offset
        (x, y, rest), _ = self._solve(2 * offset, abs(offset) ** 2)
        centre, radius = x + 1j * y, np.sqrt(abs(rest + x * x + y * y))
        for _ in range(steps):
            arm = offset - centre[self.group]
            length = abs(arm)
            step, variances = self._solve(arm / length.clip(1e-30), length - radius[self.group])
            centre, radius = centre + step[0] + 1j * step[1], radius + step[2]
        residual = abs(offset - centre[self.group]) - radius[self.group]
        return Circle(centre + self.centroid, radius, variances, residual)

    def _solve(self, basis: Array, target: Array) -> tuple[Array, Array]:
        """The least-squares factors on x, y and 1, and their variances, each (3, groups)."""
        x, y = basis.real, basis.imag
        xx, xy, yy, x1, y1, *right = self.sums(
            x * x, x * y, y * y, x, y, x * target, y * target, target
        )
        ones, raised = self.total, 1 + 1e-12
        rows = np.array([[xx * raised, xy, x1], [xy, yy * raised, y1], [x1, y1, ones * raised]])
        adjugate = np.cross(rows[[1, 2, 0]], rows[[2, 0, 1]], axis=1)
        inverse = adjugate / abs((adjugate[0] * rows[0]).sum(0)).clip(1e-200)
        return np.einsum("ijn,jn->in", inverse, right), abs(np.einsum("iin->in", inverse))


class Stretches(Groups):
    """The points of each stretch that is long enough to fit.

    Attributes:
        rows: Each point's row in the contours.
        first: Each stretch's first row.
        length: Each stretch's length.
        noise: The RMS standard error of each stretch's points.
        pixel: The longer side of a pixel.
    """

    def __init__(self, contours: Contours) -> None:
        place, stretch = contours["x"] + 1j * contours["y"], contours["stretch"]
        self.rows = np.flatnonzero(
            (stretch > 0) & (np.bincount(stretch)[stretch] >= _FEWEST_POINTS)
        )
        _, first, group = np.unique(stretch[self.rows], return_index=True, return_inverse=True)
        self.first, self.pixel = self.rows[first], max(contours.pixel_size)
        previous, following = place[contours.neighbours([-1, 1])[:, self.rows]]
        lengths = abs(following - previous).clip(1e-3 * self.pixel) / 2
        error = contours["standard_error"][self.rows].clip(1e-6 * self.pixel)
        # Neighbours share pixels, so each `span` of curve counts as one measurement. Errors are
        # only estimates, so a point is down-weighted only if its error is well above the usual.
        variance = error**2 * contours["span"][self.rows]
        usual = np.exp(mean_by(group, np.log(variance), len(first)))[group]
        weight = lengths / np.maximum(usual, variance / 2)
        super().__init__(place[self.rows], weight, group, len(first))
        self.length, self.noise = sums_by(group, [lengths], self.count)[0], self.rms(error)

    def allowed_rms(self, tolerance: float) -> Array:
        """How far points may lie from their fit: `tolerance` pixels beyond their noise."""
        allowed: Array = np.sqrt((tolerance * self.pixel) ** 2 + 2 * self.noise**2)
        return allowed


def bulge(radius: Array, length: Array) -> Array:
    """The sagitta of an arc: its greatest distance from its chord."""
    sagitta: Array = radius * (1 - np.cos(np.minimum(length / (2 * radius.clip(1e-30)), np.pi)))
    return sagitta
