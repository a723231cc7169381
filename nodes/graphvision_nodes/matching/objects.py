"""The table of objects, its picture, and the decision on each row (§4.3.1)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import Array, PositiveFloat, Table, node
from graphvision_nodes.matching.outlines import joined_up

_COLOURS = np.array([[0, 230, 120], [255, 110, 200], [60, 190, 255], [255, 190, 30]], np.uint8)
_STROKE_PER_PIXEL = 1 / 700


@dataclass(frozen=True, eq=False)
class Objects(Table):
    """A row for each object: x, y, angle, scale, probability, visible and template.

    Attributes:
        shapes: The points of each template, counted from its centre.
    """

    shapes: tuple[Array, ...] = ()

    def picture(self, background: Array | None) -> Array | None:
        """Each object's outline, with a line from its centre along the template's x axis."""
        if background is None:
            return None
        pixels: Array = background - (background >> 2)
        shown = self["plane"] == 0 if "plane" in self.columns else np.ones(len(self), bool)
        width = 1 + int(max(pixels.shape) * _STROKE_PER_PIXEL)
        brush = (np.arange(width)[:, None] + 1j * np.arange(width)).ravel() - width // 2 * (1 + 1j)
        places = self["x"] + 1j * self["y"]
        turns = self["scale"] * np.exp(-1j * np.radians(self["angle"]))
        for place, turn, kind in zip(
            places[shown], turns[shown], self["template"][shown], strict=True
        ):
            shape = turn * self.shapes[kind]
            axis = turn / abs(turn) * np.arange(np.ptp(shape.real) / 4)
            points = np.rint(place + np.append(joined_up(shape)[0], axis))[:, None] + brush
            y, x = points.imag.astype(int), points.real.astype(int)
            inside = (y >= 0) & (y < pixels.shape[0]) & (x >= 0) & (x < pixels.shape[1])
            pixels[y[inside], x[inside]] = _COLOURS[kind % len(_COLOURS)]
        return pixels


@node
def pool_objects(objects: Objects, *, within: PositiveFloat = 2.5) -> Objects:
    """One row for rival placements of an object, with the probability that it is at any of them.

    An object whose place is uncertain spreads its probability over several rows, and none of them
    may pass alone. The likeliest takes those of its kind around it.

    Args:
        within: The distance in pixels; it should be less than two objects ever lie apart.
    """
    from scipy.spatial import KDTree

    places = np.column_stack([objects["x"], objects["y"], 2 * within * objects["template"]])
    around = KDTree(places).query_ball_point(places, within)
    pool = np.full(len(objects), -1)
    for row in np.argsort(-objects["probability"], kind="stable"):
        if pool[row] < 0:
            pool[around[row]] = np.where(pool[around[row]] < 0, row, pool[around[row]])
    rows = np.unique(pool)
    pooled = np.minimum(np.bincount(pool, objects["probability"])[rows], 1)
    columns = {name: values[rows] for name, values in objects.columns.items()}
    return replace(objects, columns=columns | {"probability": pooled})


@node
def accept_objects(
    objects: Objects,
    *,
    miss_cost: PositiveFloat = 1,
    least_visible: Annotated[float, Field(ge=0, le=1)] = 0,
) -> Objects:
    """The rows that it costs least to report (eq. 21), the likeliest and most visible first.

    Args:
        miss_cost: The cost of a missed object, where a false one costs 1.
        least_visible: Leaves out rows that show a smaller share of the template.
    """
    probability, visible = objects["probability"], objects["visible"]
    accepted = (probability * miss_cost > 1 - probability) & (visible >= least_visible)
    order = np.lexsort((-visible, -probability.round(3)))
    rows = order[accepted[order]]
    return replace(
        objects, columns={name: values[rows] for name, values in objects.columns.items()}
    )
