"""The named axes of sweeps, and references to what a swept node makes."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from graphvision.errors import Position, Problem, unknown
from graphvision.graph import Ref
from graphvision.language.parse import NAME
from graphvision.language.syntax import Scalar, Syntax, number_label

Axes: TypeAlias = Mapping[str, Mapping[str, Syntax]]  # axis -> label -> value
Point: TypeAlias = Mapping[str, str]  # axis -> label

_REFERENCE = re.compile(rf"({NAME})(?:\[([^\]]*)\])?(?:\.({NAME}))?")


class DeclarationError(Exception):
    """An error that stops one node from being expanded."""

    def __init__(self, position: Position, message: str) -> None:
        self.problem = Problem(position, message)


@dataclass(frozen=True)
class Bundle:
    """One output of a declared node, at every point of its axes."""

    axes: Axes
    refs: Mapping[frozenset[tuple[str, str]], Ref]

    @classmethod
    def single(cls, ref: Ref) -> "Bundle":
        return cls({}, {frozenset(): ref})

    def at(self, point: Point) -> Ref:
        return self.refs[frozenset((axis, point[axis]) for axis in self.axes)]

    def fixed(self, chosen: Point) -> "Bundle":
        rest = {axis: values for axis, values in self.axes.items() if axis not in chosen}
        return Bundle(rest, {frozenset(p.items()): self.at({**p, **chosen}) for p in points(rest)})


def points(axes: Axes) -> Iterator[dict[str, str]]:
    for labels in itertools.product(*axes.values()):
        yield dict(zip(axes, labels, strict=True))


def count_points(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def suffix(point: Point) -> str:
    return f"[{','.join(f'{axis}={point[axis]}' for axis in sorted(point))}]" if point else ""


def align(groups: Iterable[Axes], position: Position) -> Axes:
    """Axes of one name align, and different names multiply."""
    merged: dict[str, Mapping[str, Syntax]] = {}
    for axes in groups:
        for axis, values in axes.items():
            if merged.setdefault(axis, values).keys() != values.keys():
                both = " and over ".join(", ".join(labels) for labels in (merged[axis], values))
                message = f"axis {axis!r} runs over {both}; use the same values or another name"
                raise DeclarationError(position, message)
    return merged


def referenced_name(value: Syntax) -> str | None:
    """The `name` in `name[axis=value].output`."""
    match = _REFERENCE.fullmatch(value.text) if isinstance(value, Scalar) else None
    return match[1] if match else None


def follow(reference: Scalar, outputs: Mapping[str, Bundle]) -> Bundle:
    """Apply the `[axis=value].output` of a reference. A bare name means the first output."""
    match = _REFERENCE.fullmatch(reference.text)
    assert match
    _, selection, output = match.groups()
    if output and output not in outputs:
        raise DeclarationError(reference.position, unknown("output", output, filter(None, outputs)))
    bundle = outputs[output] if output else next(iter(outputs.values()))
    chosen = {}
    for term in selection.split(",") if selection else []:
        axis, _, label = (part.strip() for part in term.partition("="))
        chosen[axis] = label_on(bundle.axes, axis, label, reference.position)
    return bundle.fixed(chosen) if chosen else bundle


def label_on(axes: Axes, axis: str, text: str, position: Position) -> str:
    if axis not in axes:
        raise DeclarationError(position, unknown("axis", axis, axes))
    if number_label(text) not in axes[axis]:
        raise DeclarationError(position, unknown(f"value of {axis}", text, axes[axis]))
    return number_label(text)
