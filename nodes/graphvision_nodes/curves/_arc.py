"""Fitting a blurred, curved step to many windows at once."""

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.simd import (
    LANES,
    Vector,
    absolute,
    is_number,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)

_REACH = 2.85  # the half-width of the triweight kernel nearest to a unit Gaussian
_ROUNDS = 6
# The priors' means and spreads for level, contrast, offset, curvature, blur and angle. They
# stabilise the fit of a faint edge, and hardly affect a clear one.
_START = 0.0, 1.0, 0.0, 0.0, 0.7, 0.0
_SPREAD = 10.0, 10.0, 1.0, 0.2, 1.0, 0.5
_MAX_CURVATURE, _MIN_BLUR = 0.4, 0.1


@inlined
def _clipped(value: Vector, low: float, high: float) -> Vector:
    return minimum(maximum(value, low), high)


@inlined
def _entry(sums: Array, i: int, j: int) -> Vector:
    return load(sums, (7 * i + j) * LANES)


@inlined
def _put(sums: Array, i: int, j: int, value: Vector) -> None:
    store(sums, (7 * i + j) * LANES, value)


@inlined
def _add(sums: Array, i: int, j: int, value: Vector) -> None:
    _put(sums, i, j, _entry(sums, i, j) + value)


@inlined
def _blurred_ramp(distance: Vector, reach: Vector) -> tuple[Vector, Vector]:
    """The derivatives of max(distance, 0), once blurred, by `distance` and by `reach`.

    The blur is the triweight kernel, a polynomial that costs far less than a Gaussian.
    """
    u = _clipped(distance / reach, -1.0, 1.0)
    square = u * u
    bell = (1.0 - square) * (1.0 - square)
    odd = u * (1.0 + square * (square * (3 / 5 - square * (1 / 7)) - 1.0))
    return 0.5 + 35 / 32 * odd, 35 / 256 * bell * bell


@inlined
def _normal_equations(
    windows: Array, at: int, offsets: Array, arc: Array, cos: Vector, sin: Vector, row: Array,
    sums: Array,
) -> None:  # fmt: skip
    """The sums of the products of the Jacobian's six columns and the residual, as (7, 7)."""
    level, contrast, offset = load(arc, 0), load(arc, LANES), load(arc, 2 * LANES)
    curvature, reach = load(arc, 3 * LANES), _REACH * load(arc, 4 * LANES)
    # Across the edge a pixel averages over this width; its other side adds to the blur.
    width = maximum(absolute(cos), absolute(sin))
    for place in range(0, sums.size, LANES):
        store(sums, place, splat(0.0))
    for sample in range(len(offsets)):
        x, y = offsets[sample, 0], offsets[sample, 1]
        across, along = x * cos + y * sin - offset, y * cos - x * sin
        inward, sideways = 1.0 - curvature * across, curvature * along
        radial = sqrt(inward * inward + sideways * sideways + 1e-6)
        distance = (across * (1.0 + inward) - sideways * along) / (1.0 + radial)
        near, far = distance - 0.5 * width, distance + 0.5 * width
        near_step, near_bell = _blurred_ramp(near, reach)
        far_step, far_bell = _blurred_ramp(far, reach)
        by_reach = (far_bell - near_bell) / width
        step = (far * far_step - near * near_step) / width + reach * by_reach - 0.5
        value = load(windows, sample * windows.shape[1] + at)
        seen = where(is_number(value), 1.0, 0.0)
        slope = seen * contrast * (far_step - near_step) / (width * radial)
        store(row, 0, seen)
        store(row, LANES, seen * step)
        store(row, 2 * LANES, 0.0 - slope * inward)
        store(row, 3 * LANES, 0.0 - slope * along * along / (radial + absolute(inward) + 1e-3))
        store(row, 4 * LANES, seen * _REACH * contrast * by_reach)
        store(row, 5 * LANES, slope * along * (1.0 + curvature * offset))
        store(row, 6 * LANES, where(is_number(value), value - level - contrast * step, 0.0))
        for i in range(7):
            for j in range(i, 7):
                _add(sums, i, j, load(row, i * LANES) * load(row, j * LANES))
    for i in range(7):
        for j in range(i):
            _put(sums, i, j, _entry(sums, j, i))


@inlined
def _invert(sums: Array) -> None:
    """By the sweep operator. The last column becomes the solution, and the rest the inverse."""
    for k in range(6):
        pivot = 1.0 / maximum(_entry(sums, k, k), 1e-6)
        _put(sums, k, k, splat(1.0))
        for j in range(7):
            _put(sums, k, j, _entry(sums, k, j) * pivot)
        for i in range(6):
            if i != k:
                factor = 0.0 - _entry(sums, i, k)
                _put(sums, i, k, splat(0.0))
                for j in range(7):
                    _add(sums, i, j, factor * _entry(sums, k, j))


@kernel
def fit_arcs(
    windows: Array, offsets: Array, normals: Array, radius: float, scratch: Array, fits: Array
) -> None:
    """Fit an arc to each window, by Gauss–Newton steps.

    Args:
        windows: (samples, n), NaN where unobserved; n is a multiple of `LANES`.
        offsets: (samples, 2): each sample's x and y in its window.
        normals: (2, n): the x and y of the normals to start from.
        scratch: (9, 7 × `LANES`).
        fits: (9, n), for the six parameters, and then the variance of the offset, its covariance
            with the curvature, and the variance of that.
    """
    n, arc, row, sums = windows.shape[1], scratch[0], scratch[1], scratch[2:]
    for at in range(0, n, LANES):
        cos, sin, variance = load(normals, at), load(normals, n + at), splat(0.0)
        for i in range(6):
            store(arc, i * LANES, splat(_START[i]))
        for _ in range(_ROUNDS):
            _normal_equations(windows, at, offsets, arc, cos, sin, row, sums)
            variance = _entry(sums, 6, 6) / maximum(_entry(sums, 0, 0) - 8.0, 1.0) + 1e-7
            for i in range(6):
                stiffness = variance / _SPREAD[i] ** 2
                _add(sums, i, i, stiffness + 1e-4)
                _add(sums, i, 6, stiffness * (_START[i] - load(arc, i * LANES)))
            _invert(sums)
            for i in range(6):
                step = _clipped(_entry(sums, i, 6), -_SPREAD[i] / 2, _SPREAD[i] / 2)
                store(arc, i * LANES, load(arc, i * LANES) + step)
            store(arc, 3 * LANES, _clipped(load(arc, 3 * LANES), -_MAX_CURVATURE, _MAX_CURVATURE))
            store(arc, 4 * LANES, _clipped(load(arc, 4 * LANES), _MIN_BLUR, radius))
            # The last step is the angle's. It is small, so a short series turns the normal.
            square = step * step
            along, aside = 1.0 - square * (0.5 - square / 24), step * (1.0 - square / 6)
            cos, sin = cos * along - sin * aside, sin * along + cos * aside
        for i in range(6):
            store(fits, i * n + at, load(arc, i * LANES))
        for index, (i, j) in enumerate(((2, 2), (2, 3), (3, 3))):
            store(fits, (6 + index) * n + at, variance * _entry(sums, i, j))
