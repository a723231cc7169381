"""Lines and circles through contour points, by weighted least squares."""

import numpy as np

from graphvision import Array, PositiveFloat, Table, node
from graphvision_nodes.curves.contours import Contours
from graphvision_nodes.curves.linking import shifted
from graphvision_nodes.ops.borders import mean_by, sums_by

_FEWEST_POINTS = 8


class _Stretches:
    """The points of each smooth stretch, as complex numbers about their weighted centroid."""

    def __init__(self, contours: Contours) -> None:
        place, stretch = contours["x"] + 1j * contours["y"], contours["stretch"]
        previous, following = place[shifted(contours, [-1, 1])[0]]
        used = (stretch > 0) & (np.bincount(stretch)[stretch] >= _FEWEST_POINTS)
        _, first, self.of = np.unique(stretch[used], return_index=True, return_inverse=True)
        self.names = {name: contours[name][used][first] for name in ("curve", "stretch")}
        self.count, self.pixel, self.unit = len(first), max(contours.pixel_size), contours.unit
        self.error = contours["standard_error"][used].clip(1e-6 * self.pixel)
        self.length = abs(following - previous)[used].clip(1e-3 * self.pixel) / 2
        # Neighbours share pixels, so each `span` of curve counts as one measurement. Errors are
        # themselves estimates: only those well above the stretch's own lower a point's weight.
        variance = self.error**2 * contours["span"][used]
        usual = np.exp(mean_by(self.of, np.log(variance), self.count))[self.of]
        self.weight = self.length / np.maximum(usual, variance / 2)
        total, x, y = self.sums(1.0, place[used].real, place[used].imag)
        self.centroid = (x + 1j * y) / total
        self.place = place[used] - self.centroid[self.of]

    def sums(self, *values: Array | float) -> Array:
        return sums_by(self.of, (self.weight * value for value in values), self.count)

    def solve(self, basis: list[Array], target: Array) -> tuple[Array, Array]:
        """Least-squares coefficients and their variances, each (len(basis), stretches)."""
        matrix = np.array([self.sums(*(a * b for b in basis)) for a in basis]).transpose(2, 0, 1)
        inverse = np.linalg.inv(
            matrix * (1 + 1e-12 * np.eye(len(basis))) + 1e-30 * np.eye(len(basis))
        )
        solution = np.einsum("nij,jn->in", inverse, self.sums(*(a * target for a in basis)))
        return solution, abs(np.einsum("nii->in", inverse))

    def table(
        self,
        values: dict[str, Array],
        variances: dict[str, Array],
        residual: Array,
        tolerance: float,
    ) -> tuple[dict[str, Array], Array]:
        """The columns of the fits, and which of them describe their points."""
        square, noise = (mean_by(self.of, v**2, self.count) for v in (residual, self.error))
        widening = np.maximum(square / noise, 1)  # a poor fit is an uncertain one
        columns = self.names | values
        columns |= {f"{name}_error": np.sqrt(v * widening) for name, v in variances.items()}
        columns |= {"length": np.bincount(self.of, self.length), "rms": np.sqrt(square)}
        columns["unit"] = np.full(self.count, self.unit)
        return columns, square < (tolerance * self.pixel) ** 2 + 2 * noise


@node
def fit_lines(contours: Contours, *, tolerance: PositiveFloat = 0.3) -> Table:
    """The line through each straight stretch, with standard errors.

    `x`, `y` is the point where the line is best known, and `offset_error` the error across it
    there. `angle` is in degrees from 0 up to 180, counter-clockwise as displayed.

    Args:
        tolerance: How far, beyond noise, points may lie from the line: RMS, in pixels.
    """
    points = _Stretches(contours)
    cos, sin = points.sums((points.place**2).real, (points.place**2).imag)
    direction = np.arctan2(sin, cos) / 2
    turned = points.place * np.exp(-1j * direction)[points.of]
    _, (offset, angle) = points.solve([np.ones(len(turned)), turned.real], turned.imag)
    columns, good = points.table(
        {
            "x": points.centroid.real,
            "y": points.centroid.imag,
            "angle": np.degrees(-direction) % 180 % 180,
        },
        {"offset": offset, "angle": angle * np.degrees(1) ** 2},
        turned.imag,
        tolerance,
    )
    return Table(columns, pixel_size=contours.pixel_size).take(good)


@node
def fit_circles(contours: Contours, *, tolerance: PositiveFloat = 0.3) -> Table:
    """The circle through each stretch that is clearly an arc of one, with standard errors.

    Args:
        tolerance: How far, beyond noise, points may lie from the circle: RMS, in pixels.
    """
    points = _Stretches(contours)
    place, ones = points.place, np.ones(len(points.place))
    # Kåsa's linear fit is biased on short arcs, so it only starts the geometric one.
    (x, y, rest), _ = points.solve([2 * place.real, 2 * place.imag, ones], abs(place) ** 2)
    centre, radius = x + 1j * y, np.sqrt(abs(rest + x * x + y * y))
    for _ in range(5):
        outward = np.exp(1j * np.angle(place - centre[points.of]))
        residual = abs(place - centre[points.of]) - radius[points.of]
        step, variances = points.solve([outward.real, outward.imag, ones], residual)
        centre, radius = centre + step[0] + 1j * step[1], radius + step[2]
    centre += points.centroid
    columns, good = points.table(
        {"x": centre.real, "y": centre.imag, "radius": radius},
        dict(zip(("x", "y", "radius"), variances, strict=True)),
        residual,
        tolerance,
    )
    good &= (radius > 10 * columns["radius_error"]) & (radius < 100 * columns["length"])
    return Table(columns, pixel_size=contours.pixel_size).take(good)
