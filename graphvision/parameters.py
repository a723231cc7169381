"""Types for the parameters of nodes. Pipelines are checked against them."""

from collections.abc import Sequence
from enum import Enum
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field

from graphvision.tensors.base import Region


def _odd(value: int) -> int:
    if value % 2 == 0:
        raise ValueError("should be odd")
    return value


PositiveFloat: TypeAlias = Annotated[float, Field(gt=0)]
"""The type of a parameter that is a number above 0."""
NonNegativeFloat: TypeAlias = Annotated[float, Field(ge=0)]
"""The type of a parameter that is a number of at least 0."""
PositiveInt: TypeAlias = Annotated[int, Field(gt=0)]
"""The type of a parameter that is an integer above 0."""
OddInt: TypeAlias = Annotated[
    int, Field(gt=0, le=255, json_schema_extra={"not": {"multipleOf": 2}}), AfterValidator(_odd)
]
"""The type of a parameter that is an odd integer from 1 to 255, such as a window's side."""
Probability: TypeAlias = Annotated[float, Field(gt=0, lt=1)]
"""The type of a parameter that lies strictly between 0 and 1."""


class Supplied(Enum):
    """Marks a parameter whose value the engine works out."""

    TILE = "the part of the image that the inputs cover"
    NAMES = "the name of each gathered input"
    WEIGHTS = "a weight for each gathered input, from weights per source and per axis value"


Tile: TypeAlias = Annotated[Region | None, Supplied.TILE]
"""The type of a parameter that the engine sets to the region that the node's inputs cover."""
Names: TypeAlias = Annotated[Sequence[str] | None, Supplied.NAMES]
"""The type of a parameter that the engine sets to the name of each value on a list port."""
Weights: TypeAlias = Annotated[Sequence[NonNegativeFloat] | None, Supplied.WEIGHTS]
"""The type of a parameter that holds one weight for each value on a list port.

A pipeline can state the weights as a list, by source or by axis value. The node gets a list.
"""


def wired_key(name: str, stated_as: str, members: Sequence[int]) -> str:
    """The key, among an instance's parameters, of a wire that multiplies some of its weights."""
    return f"{name}.{stated_as}[{','.join(map(str, members))}]"


def wired_members(key: str) -> tuple[str, set[int]]:
    """Undo `wired_key`: the parameter's name, and the indices of the weights that it affects."""
    name, _, rest = key.partition(".")
    return name, {int(i) for i in rest.rpartition("[")[2].rstrip("]").split(",") if i}
