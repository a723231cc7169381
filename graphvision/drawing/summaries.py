"""Describing values in words and tables, where a picture does not suit them."""

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from graphvision.drawing.pictures import first_plane, shown
from graphvision.tensors.base import Raster, Tensor
from graphvision.tensors.evidence import Prior
from graphvision.tensors.table import Table
from graphvision.tensors.volumes import stack_shape

_FEW_ITEMS = 6


def number(value: Any) -> str:
    """Four significant digits, and never fewer than two decimals of a coordinate."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if not isinstance(value, float | np.floating):
        return str(value)
    return (
        f"{value:.2f}".rstrip("0").rstrip(".") if 100 <= abs(float(value)) < 1e6 else f"{value:.4g}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def caption(value: object) -> str:
    """Such as "Mask, 512 × 512"."""
    if not isinstance(value, Tensor):
        return "not given" if value is None else number(value)
    plane, shape = first_plane(value), stack_shape(value)
    parts = [type(plane).__name__]
    if isinstance(plane, Raster) and plane.extent:
        parts.append(" × ".join(map(str, plane.extent[::-1])))
    if isinstance(plane, Table):
        parts.append(counted(len(plane), "row"))
    if shape:
        parts.append(f"first of {' × '.join(map(str, shape))} planes")
    return ", ".join(parts)


def meaning(kind: type) -> str:
    """What a type is, if its docstring says."""
    text = _first_sentence(inspect.cleandoc(kind.__doc__ or ""))
    return "" if text.startswith(f"{kind.__name__}(") else text


def _first_sentence(text: str) -> str:
    """A docstring's first sentence without array shapes, which only programmers need."""
    sentence = re.split(r"\.\s|\.$|: \(", text, maxsplit=1)[0]
    return "" if sentence[:1] in "(" else " ".join(sentence.split()) + "."


def rows(value: object) -> Table | None:
    """The value as a table, if it is shown as one or is a prior that is the same everywhere."""
    value = shown(value)
    if isinstance(value, Prior) and not value.extent:
        return Table({"label": np.array(value.labels), "probability": value.probabilities})
    return value if isinstance(value, Table) else None


def attributes(value: object) -> Table | None:
    """A tensor's fields in words, for one that has neither picture nor rows."""
    if not isinstance(value, Tensor):
        return None
    names, values, meanings = np.array([*_parts(value, "")], str).reshape(-1, 3).T
    columns = {"field": names, "value": values}
    return Table(columns | {"meaning": meanings} if any(meanings) else columns)


def _parts(value: Any, prefix: str) -> Iterator[tuple[str, str, str]]:
    from docstring_parser import parse

    documented = parse(inspect.getdoc(value) or "").params
    meanings = {each.arg_name: each.description or "" for each in documented}
    names = [field.name for field in fields(value)] if is_dataclass(value) else vars(value)
    for name in (name for name in names if name[0] != "_"):
        part, title = getattr(value, name), prefix + name.replace("_", " ")
        if is_dataclass(part) and not isinstance(part, Raster | Table):
            yield from _parts(part, f"{title}: ")
        elif text := in_words(part):
            yield title, text, _first_sentence(meanings.get(name, "")).replace("`", "")


def in_words(part: object) -> str:
    """A field's value as text, or "" if it would mean nothing to a reader."""
    match part:
        case np.ndarray() if part.size > _FEW_ITEMS:
            size = f"{' × '.join(map(str, part.shape))} values"
            finite = part[np.isfinite(part)] if part.dtype.kind in "uif" else part[:0]
            span = f" from {number(finite.min())} to {number(finite.max())}" if finite.size else ""
            return size + span
        case np.ndarray():
            return in_words(part.ravel().tolist())
        case list() | tuple() | Mapping():
            words = list(map(in_words, part)) if len(part) <= _FEW_ITEMS else []
            return ", ".join(words) if words and all(words) else counted(len(part), "item")
        case Tensor():
            return caption(part)
        case str() | int() | float() | np.generic():
            return number(part)
    return ""
