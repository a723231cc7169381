"""Templates on the pixel grid, as in the dissertation."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from graphvision import Array, InputError, LabelMap, Labels, Map, Tensor, node
from graphvision_nodes.labels import boundary_labels
from graphvision_nodes.matching.outlines import Outlines, densified
from graphvision_nodes.matching.search import Angle, Scale

_WIDEST = 10_000  # pixels


@dataclass(frozen=True, eq=False)
class Template(Tensor):
    """The features that an object shows: a grid with 0 where it shows none.

    An object is at a pixel when the grid's row H // 2 and column W // 2 lie on it. As an input it
    takes a binary array or picture, or an array of label numbers.

    Attributes:
        labels: What each number in the grid means. Without them, the numbers are the detector's.
    """

    grid: Array
    labels: Labels = ()

    def __post_init__(self) -> None:
        if not self.grid.any():
            raise InputError("the template is flat: none of its pixels holds a feature")
        if self.labels and self.grid.max() >= len(self.labels):
            raise InputError(f"the template holds {self.grid.max()}, which `labels` does not name")

    def array(self) -> Array:
        return self.grid

    def shown_as(self) -> LabelMap:
        return LabelMap(self.grid.astype(np.int32), self.labels)

    @classmethod
    def convert(cls, value: Any) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, LabelMap):
            return cls(value.values, value.labels)
        values = Map.convert(value).values
        if np.isin(values, (0, 1)).all() or np.isin(values, (0, 255)).all():
            return cls((values > 0).astype(np.int32), boundary_labels(0))
        if not ((values >= 0) & (values == np.rint(values))).all():
            raise InputError("a template holds label numbers; trace_outlines takes a grey picture")
        return cls(values.astype(np.int32))

    @property
    def offsets(self) -> Array:
        """(2, features): the row and column of each, from the pixel that the object is at."""
        offsets: Array = np.array(np.nonzero(self.grid)) - np.array(self.grid.shape)[:, None] // 2
        return offsets

    def at_features(self, values: Array) -> Array:
        """A single value, or a grid of them, for each feature in the order of `offsets`."""
        if values.ndim and values.shape != self.grid.shape:
            raise InputError(
                f"the error rates have shape {values.shape}, and the template {self.grid.shape}"
            )
        return np.broadcast_to(values, self.grid.shape)[self.grid > 0]


@node
def array_template(
    *, rows: list[list[Annotated[int, Field(ge=0, le=1000)]]], labels: list[str] | None = None
) -> Template:
    """A template given as an array: binary (Fig. 50), or with a label at each feature (Fig. 56).

    Args:
        rows: The template's rows of label numbers, with 0 for no feature.
        labels: The detector's name for each number from 0, such as `[none, boundary/0]`.
    """
    if len({len(row) for row in rows}) != 1:
        raise InputError("a template needs one row or more, all of the same length")
    grid = np.array(rows, np.int32)
    return Template(grid, tuple(labels)) if labels else Template.convert(grid)


@node
def draw_template(
    outlines: Outlines,
    *,
    angle: Angle = 0,
    scale: Scale = 1,
    orientations: Annotated[int, Field(ge=0, le=64)] = 0,
) -> Template:
    """Rasterises an outline into a template: the pixels that it passes through.

    Args:
        outlines: A single outline, from a picture, polygon, line or circle.
        angle: The rotation in degrees, counter-clockwise as displayed.
        scale: The factor on its size.
        orientations: How many oriented labels the detector has (§4.4). With 0 any boundary counts.
    """
    if len(outlines.kinds) != 1:
        raise InputError(f"a template is drawn from one outline, not {len(outlines.kinds)}")
    outline = outlines.kinds[0]
    turn = scale * np.exp(-1j * np.radians(angle))
    points, source = densified(turn * outline.points)
    rows, columns = np.floor(np.round([points.imag, points.real], 6) + 0.25).astype(int)
    shape = [max(2 * axis.max() + 1, -2 * axis.min()) for axis in (rows, columns)]
    if max(shape) > _WIDEST:
        raise InputError(f"the template would be {max(shape)} pixels wide; the limit is {_WIDEST}")
    half_turns = -np.angle(1j * turn * outline.normals) / np.pi
    numbers = 1 + np.rint(half_turns * orientations) % max(orientations, 1)
    grid = np.zeros(shape, np.int32)
    grid[rows + shape[0] // 2, columns + shape[1] // 2] = numbers[source]
    return Template(grid, boundary_labels(orientations))
