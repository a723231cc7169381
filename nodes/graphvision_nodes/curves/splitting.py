"""Dividing curves into straight and circular stretches."""

import numpy as np

from graphvision import Array, PositiveFloat, node
from graphvision_nodes.curves.contours import Contours
from graphvision_nodes.ops.borders import mean_by

_FORM_ERROR = 0.1  # pixels by which even a noise-free edge departs from its line or arc
_CORNER_REACH = 2  # points on each side whose windows a corner disturbs


@node
def mark_corners(contours: Contours, *, angle: PositiveFloat = 20.0) -> Contours:
    """Divides each curve at its corners, and wherever a line or arc runs smoothly into another.

    It finds the most probable sequence of lines and arcs, given each point's standard error. The
    column `stretch` numbers them. It is 0 at corners, burrs and other points that fit neither.

    Args:
        contours: Linked curves, from `link_points`.
        angle: The smallest turn, in degrees, that counts as a corner. Points beside a corner are
            left out of the stretches.
    """
    from graphvision_nodes.curves._partition import partition

    pixel = max(contours.pixel_size)
    places = (contours["x"] + 1j * contours["y"]) / pixel
    variances = (contours["standard_error"] / pixel) ** 2 + _FORM_ERROR**2
    weights = pixel / (contours["span"] * variances)  # neighbours share their errors
    bounds = np.flatnonzero(np.diff(contours["curve"], prepend=-1, append=-1))
    stretch = np.zeros(len(contours), np.int64)
    partition(places, weights, bounds, contours["closed"][bounds[:-1]], stretch)
    stretch[_beside_corners(contours, stretch, np.radians(angle))] = 0
    return contours.with_stretches(stretch)


def _beside_corners(contours: Contours, stretch: Array, angle: float) -> Array:
    """The end points of stretches, where the curve turns by `angle` more than the stretch does."""
    normal = contours["normal_x"] + 1j * contours["normal_y"]
    behind, ahead = contours.neighbours([-_CORNER_REACH, _CORNER_REACH])
    turn = np.angle(normal[ahead] / normal[behind])
    at_end = (stretch[behind] != stretch) | (stretch[ahead] != stretch)
    usual = mean_by(stretch[~at_end], turn[~at_end], len(stretch) + 1)[stretch]
    beside: Array = at_end & (abs(turn) > abs(usual) + angle)
    return beside
