"""Outlines from geometry. A shape counts as bright on a dark background."""

from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import Array, InputError, node
from graphvision_nodes.matching.outlines import Footprint, Outline, Outlines
from graphvision_nodes.matching.tracing import WORKING_RADIUS

_LARGEST = 100_000  # pixels

Coordinate: TypeAlias = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


@node
def polygon_outline(
    *, corners: Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=1000)]
) -> Outlines:
    """The outline of a polygon.

    Args:
        corners: The corners as (x, y) in pixels, with y down. A pose gives the position of the
            point (0, 0).
    """
    return _closed(np.array([complex(x, y) for x, y in corners]))


@node
def circle_outline(*, radius: Annotated[float, Field(ge=1, le=_LARGEST)]) -> Outlines:
    """The outline of a circle.

    Args:
        radius: The radius in pixels.
    """
    return _closed(radius * np.exp(2j * np.pi * np.arange(360) / 360))


@node
def line_outline(*, length: Annotated[int, Field(ge=2, le=1000)], angle: float = 90) -> Outlines:
    """A straight edge, for `draw_template`.

    Args:
        length: The length in pixels.
        angle: The direction in degrees from the horizontal, counter-clockwise as displayed.
    """
    heading = np.round(np.exp(-1j * np.radians(angle)), 12)
    points = (np.arange(length) - (length - 1) / 2) * heading
    nothing = _filled(points[[0, -1]], 1)
    edge = points, np.full(length, 1j * heading)
    return Outlines((Outline.along([edge], nothing, 1, _extent(points)),))


def _closed(corners: Array) -> Outlines:
    from scipy import ndimage

    area = (corners.conj() * np.roll(corners, -1)).imag.sum() / 2
    if abs(area) < 1:
        raise InputError("the polygon's corners enclose less than a pixel")
    ring = np.append(corners, corners[0])
    along = np.append(0, abs(np.diff(ring)).cumsum())
    thickness = 2 * abs(area) / along[-1]
    radius = abs(corners - corners.mean()).max()
    reduction = max(int(min(radius / WORKING_RADIUS, thickness / 5)), 1)
    count = max(round(along[-1] / reduction), 8)
    points = np.interp(np.arange(count) * along[-1] / count, along, ring)
    # Round the corners as the edgel detector's blur does.
    rounded = ndimage.gaussian_filter1d(points, 1.4, mode="wrap")
    tangents = np.roll(rounded, -1) - np.roll(rounded, 1)
    edge = rounded, 1j * np.sign(area) * np.exp(1j * np.angle(tangents))
    inside = _filled(corners, reduction)
    return Outlines((Outline.along([edge], inside, reduction, _extent(corners)),))


def _extent(points: Array) -> tuple[int, int]:
    return int(np.ptp(points.imag)) + 1, int(np.ptp(points.real)) + 1


def _filled(corners: Array, step: int) -> Footprint:
    from skimage.draw import polygon2mask

    origin = complex(corners.real.min(), corners.imag.min())
    cells = (corners - origin) / step
    grid = polygon2mask(_extent(cells), np.column_stack([cells.imag, cells.real]))
    return Footprint(grid, origin, step)
