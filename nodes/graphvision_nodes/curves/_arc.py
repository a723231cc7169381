"""The least-squares terms of a blurred, curved step, for many windows at once."""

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
    sqrt,
    store,
    where,
)

_REACH = 2.85  # the half-width of the triweight kernel nearest to a unit Gaussian


@inlined
def _blurred_ramp(distance: Vector, reach: Vector) -> tuple[Vector, Vector]:
    """The derivatives of max(distance, 0), once blurred, by `distance` and by `reach`.

    The blur is the triweight kernel, a polynomial that costs far less than a Gaussian.
    """
    u = minimum(maximum(distance / reach, -1.0), 1.0)
    square = u * u
    bell = (1.0 - square) * (1.0 - square)
    odd = u * (1.0 + square * (square * (3 / 5 - square * (1 / 7)) - 1.0))
    return 0.5 + 35 / 32 * odd, 35 / 256 * bell * bell


@kernel
def normal_equations(windows: Array, offsets: Array, arcs: Array, row: Array, sums: Array) -> None:
    """Add up the products of the Jacobian's six columns and the residual, upper triangle only.

    Args:
        windows: (samples, n), NaN where unobserved; n is a multiple of `LANES`.
        offsets: (samples, 2): each sample's x and y in its window.
        arcs: (7, n): level, contrast, offset, curvature, blur, and the normal's x and y.
        row: Scratch, (7, LANES).
        sums: (7, 7, n), in the order of `arcs` with the normal's angle, then the residual.
    """
    n = windows.shape[1]
    for at in range(0, n, LANES):
        level, contrast = load(arcs, at), load(arcs, n + at)
        offset, curvature = load(arcs, 2 * n + at), load(arcs, 3 * n + at)
        reach, cos, sin = (
            _REACH * load(arcs, 4 * n + at),
            load(arcs, 5 * n + at),
            load(arcs, 6 * n + at),
        )
        # Across the edge a pixel averages over this width; its other side adds to the blur.
        width = maximum(absolute(cos), absolute(sin))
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
            slope = contrast * (far_step - near_step) / width
            value = load(windows, sample * n + at)
            seen = where(is_number(value), 1.0, 0.0)
            store(row, 0, seen)
            store(row, LANES, seen * step)
            store(row, 2 * LANES, seen * slope * inward / (0.0 - radial))
            store(
                row,
                3 * LANES,
                seen * slope * along * along / (0.0 - radial * (radial + absolute(inward)) - 1e-3),
            )
            store(row, 4 * LANES, seen * _REACH * contrast * by_reach)
            store(row, 5 * LANES, seen * slope * along * (1.0 + curvature * offset) / radial)
            store(row, 6 * LANES, where(is_number(value), value - level - contrast * step, 0.0))
            for i in range(7):
                for j in range(i, 7):
                    place = (7 * i + j) * n + at
                    store(
                        sums, place, load(sums, place) + load(row, i * LANES) * load(row, j * LANES)
                    )
