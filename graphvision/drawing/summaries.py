"""Values in words and rows, for what a picture cannot say."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphvision.drawing.pictures import first_plane
from graphvision.runtime.stacks import stack_shape
from graphvision.tensors.base import Raster, Tensor
from graphvision.tensors.evidence import Prior
from graphvision.tensors.table import Table

_ROWS = 200
_FEW_ITEMS = 6


@dataclass(frozen=True)
class Rows:
    """The start of a table, as text."""

    head: list[str]
    body: list[list[str]]
    omitted: int = 0


def number(value: Any) -> str:
    """Four significant digits, and never fewer than two decimals of a coordinate."""
    if not isinstance(value, float | np.floating):
        return str(value)
    return (
        f"{value:.2f}".rstrip("0").rstrip(".") if 100 <= abs(float(value)) < 1e6 else f"{value:.4g}"
    )


def caption(value: object) -> str:
    """Such as "Mask, 512 × 512"."""
    if not isinstance(value, Tensor):
        return number(value)
    plane, shape = first_plane(value), stack_shape(value)
    parts = [type(plane).__name__]
    if isinstance(plane, Raster) and plane.extent:
        parts.append(" × ".join(map(str, plane.extent[::-1])))
    if isinstance(plane, Table):
        parts.append(f"{len(plane):,} row{'s' * (len(plane) != 1)}")
    if shape:
        parts.append(f"first of {' × '.join(map(str, shape))} planes")
    return ", ".join(parts)


def rows(value: object, limit: int = _ROWS) -> Rows | None:
    """For a table, or a prior that is the same everywhere."""
    if isinstance(value, Prior) and not value.extent:
        value = Table({"label": np.array(value.labels), "probability": value.probabilities})
    if not isinstance(value, Table):
        return None
    columns = (map(number, column[:limit]) for column in value.columns.values())
    body = [list(row) for row in zip(*columns, strict=True)]
    return Rows(list(value.columns), body, len(value) - len(body))


def attributes(value: object) -> Rows | None:
    """A tensor's fields, for one that has neither picture nor rows."""
    if not isinstance(value, Tensor):
        return None
    fields = vars(value).items()
    return Rows(["field", "value"], [[n, _brief(part)] for n, part in fields if n[0] != "_"])


def _brief(part: object) -> str:
    match part:
        case np.ndarray() if part.size > _FEW_ITEMS:
            return f"{part.dtype}, {' × '.join(map(str, part.shape))}"
        case np.ndarray():
            return _brief(part.ravel().tolist())
        case list() | tuple():
            return ", ".join(map(_brief, part)) if len(part) <= _FEW_ITEMS else f"{len(part)} items"
        case Tensor():
            return caption(part)
        case str() | int() | float() | np.generic() | None:
            return number(part)
    return type(part).__name__
