"""Edge points become curves, and curves are divided at their corners."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import Array, Image, PositiveFloat, Table, node
from graphvision_nodes.curves.contours import Contours
from graphvision_nodes.ops.borders import renumbered

_NEAR, _FAR = 3, 8  # points on each side: a corner turns within the first, an arc throughout
_SPOILT = 2  # further points whose windows reach the corner


@node
def link_points(
    points: Table,
    image: Image,
    *,
    gap: Annotated[float, Field(gt=0, le=16)] = 3.5,
    shortest: Annotated[int, Field(ge=2)] = 4,
    vaguest: PositiveFloat = 0.2,
) -> Contours:
    """Join each point to the next along its boundary, and convert to the image's unit.

    Curves run with the brighter side on their left, as displayed.

    Args:
        points: From `locate_edges`.
        gap: The longest link, in pixels.
        shortest: Curves of fewer points are dropped.
        vaguest: So are those whose position, over all their points, has a larger standard error
            than this many pixels. The wisps that noise draws go with them.
    """
    from graphvision_nodes.curves._chains import chains

    order, curve = np.empty((2, len(points)), np.int64)
    closed = np.empty(len(points), bool)
    chains(_possible_links(points, gap), order, curve, closed)
    precision = np.bincount(
        curve, 1 / (points["span"] * points["standard_error"] ** 2)[order].clip(1e-12)
    )
    kept = ((np.bincount(curve) >= shortest) & (precision * vaguest**2 > 1))[curve]
    curve = np.unique(curve[kept], return_inverse=True)[1] + 1
    columns = {name: column[order[kept]] for name, column in points.columns.items()}

    height, width = size = image.pixel_size or (1.0, 1.0)
    unit = (image.pixel_size and image.unit) or "px"
    across = 1 / np.hypot(columns["normal_x"] / width, columns["normal_y"] / height)
    factors = {"x": width, "y": height, "normal_x": across / width, "normal_y": across / height}
    factors |= {"blur": across, "standard_error": across, "span": height * width / across}
    columns |= {name: columns[name] * factor for name, factor in factors.items()}
    columns |= {"closed": closed[kept], "unit": np.full(len(curve), unit)}
    return Contours(
        {"curve": curve, "stretch": curve, **columns}, image.extent, unit, pixel_size=size
    )


def _possible_links(points: Table, gap: float) -> Array:
    """Rows of (from, to), the most natural first: short, along the boundary and turning little."""
    from scipy import spatial

    place, normal = points["x"] + 1j * points["y"], points["normal_x"] + 1j * points["normal_y"]
    tree = spatial.KDTree(np.c_[place.real, place.imag], balanced_tree=False)
    pairs = tree.query_pairs(gap, output_type="ndarray")
    first, second = pairs.T
    agreement = (normal[first] * normal[second].conj()).real
    step = (place[second] - place[first]) * np.exp(-1j * np.angle(normal[first] + normal[second]))
    sideways, forward = abs(step.real), step.imag
    cost = abs(forward) + sideways + (1 - agreement)
    likely = np.flatnonzero((agreement > -0.3) & (sideways < 1 + abs(forward) / 4))
    directed = np.where(forward[:, None] > 0, pairs, pairs[:, ::-1])
    links: Array = directed[likely[np.argsort(cost[likely], kind="stable")]].astype(np.int64)
    return links


def shifted(contours: Contours, steps: list[int]) -> tuple[Array, Array]:
    """For each step, the row so far along each point's curve, and whether the curve gets there."""
    sizes = np.bincount(contours["curve"])
    size, start = sizes[contours["curve"]], (sizes.cumsum() - sizes)[contours["curve"]]
    place = np.add.outer(steps, np.arange(len(contours)) - start)
    exists = contours["closed"] | ((place >= 0) & (place < size))
    return start + np.where(contours["closed"], place % size, place.clip(0, size - 1)), exists


@node
def mark_corners(contours: Contours, *, angle: PositiveFloat = 20.0) -> Contours:
    """Number the smooth stretches between corners, in the column `stretch`; 0 is near a corner.

    Args:
        angle: The least turn, in degrees, that makes a corner.
    """
    normal = contours["normal_x"] + 1j * contours["normal_y"]
    (previous, following), _ = shifted(contours, [-1, 1])
    turns = np.angle(normal[following] / normal[previous]) / 2

    def turn_within(reach: int) -> tuple[Array, Array]:
        rows, exists = shifted(contours, list(range(-reach, reach + 1)))
        return abs((turns[rows] * exists).sum(0)), exists.sum(0)

    (near, near_count), (far, far_count) = turn_within(_NEAR), turn_within(_FAR)
    by_chance = 8 * contours["standard_error"] / contours["span"]
    corner = (near > np.radians(angle) + by_chance) & (near / near_count > 1.5 * far / far_count)
    smooth = ~corner[shifted(contours, list(range(-_SPOILT, _SPOILT + 1)))[0]].any(0)

    first = np.diff(contours["curve"], prepend=0) != 0
    stretch = np.cumsum(smooth & (first | ~smooth[previous])) * smooth
    # The last stretch of a ring goes on into its first.
    seam = first & smooth & smooth[previous]
    joined = np.arange(stretch.max(initial=0) + 1)
    joined[stretch[previous[seam]]] = stretch[seam]
    return replace(contours, columns={**contours.columns, "stretch": renumbered(joined)[stretch]})
