"""Values that a pipeline holds as whole volumes, which the page shows a section at a time."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphvision.drawing.marks import Marks
from graphvision.drawing.pictures import shown
from graphvision.runtime.stacks import plane_of
from graphvision.tensors.base import Array
from graphvision.tensors.table import Table
from graphvision.tensors.volumes import as_stack, stack_shape


def depth_of(value: object) -> int:
    """The number of sections, or 0 if the value is not a volume."""
    shape = stack_shape(shown(as_stack(value)))
    return shape[-1] if shape else 0


def section(value: Any, z: int, depth: int) -> Any:
    """Section `z` of `depth`, also of a volume at another resolution. Other values stay whole."""
    if not (shape := stack_shape(value)):
        return value
    return plane_of(value, (*[0] * (len(shape) - 1), int((z + 0.5) * shape[-1] / max(depth, 1))))


def marks_in_section(marks: Marks, table: Table, z: int, regions: Array | None) -> Marks:
    """Hides the rows whose region misses the section or, without regions, that lie off it."""
    if regions is not None:
        inside = np.isin(table["label"], regions)
    elif "z" in table.columns:
        reach = np.maximum(table.columns.get("radius", 0.0), table.z_step)
        inside = abs(table["z"] - z * table.z_step) <= reach
    else:
        return marks
    strokes = marks.strokes and [
        lines if inside[row] else [] for row, lines in zip(marks.starts, marks.strokes, strict=True)
    ]
    return replace(marks, places=np.where(inside[:, None], marks.places, np.nan), strokes=strokes)
