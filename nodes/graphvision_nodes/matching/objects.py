"""The table of objects, its picture, and the decision on each row (§4.3.1)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from graphvision import Array, PositiveFloat, Table, node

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
        for number, shape in enumerate(self.shapes):
            rows, stroke = shown & (self["template"] == number), _stroke(shape)
            points = np.rint(places[rows, None] + turns[rows, None] * stroke).reshape(-1, 1) + brush
            y, x = points.imag.astype(int), points.real.astype(int)
            inside = (y >= 0) & (y < pixels.shape[0]) & (x >= 0) & (x < pixels.shape[1])
            pixels[y[inside], x[inside]] = _COLOURS[number % len(_COLOURS)]
        return pixels


def _stroke(shape: Array) -> Array:
    """The points with the short gaps between them filled, and the axis."""
    steps = np.diff(shape, append=shape[0])
    usual = np.median(abs(steps))
    steps[abs(steps) > 2 * usual] = 0
    filled = shape[:, None] + steps[:, None] * np.linspace(0, 1, int(2 * usual) + 2)
    return np.append(filled, np.arange(0, np.ptp(shape.real) / 4, 0.5))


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
