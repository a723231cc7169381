"""What expansion hands to checking: instances whose arguments are still text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphvision.errors import Position
from graphvision.graph import Ref
from graphvision.language.sweeps import Point
from graphvision.language.syntax import Scalar, Syntax
from graphvision.node_type import NodeType


@dataclass(frozen=True, eq=False, kw_only=True)
class Wire(Scalar):
    """A reference in the text, with the value that it turned out to mean."""

    ref: Ref


@dataclass(frozen=True)
class Draft:
    name: str
    path: tuple[str, ...]
    coordinates: Point
    position: Position
    node: NodeType
    ports: Mapping[str, Sequence[Wire]]
    arguments: Mapping[str, Syntax]  # a `Wire` where a parameter is wired


class NestedInput(NamedTuple):
    """A wire into a pipeline that is used as a node, and the type declared there."""

    wire: Wire
    name: str
    declared: Syntax


@dataclass(frozen=True)
class Expansion:
    inputs: Mapping[str, Syntax]  # name -> type name
    drafts: Sequence[Draft]  # each after those it reads
    nested_inputs: Sequence[NestedInput]
    outputs: Mapping[str, Ref]
    optional: frozenset[str]  # the inputs that may be left out
