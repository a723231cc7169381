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
NonNegativeFloat: TypeAlias = Annotated[float, Field(ge=0)]
PositiveInt: TypeAlias = Annotated[int, Field(gt=0)]
OddInt: TypeAlias = Annotated[
    int, Field(gt=0, le=255, json_schema_extra={"not": {"multipleOf": 2}}), AfterValidator(_odd)
]
Probability: TypeAlias = Annotated[float, Field(gt=0, lt=1)]


class Supplied(Enum):
    """Marks a parameter whose value the engine works out."""

    TILE = "the part of the image that the inputs cover"
    NAMES = "the name of each gathered input"
    WEIGHTS = "a weight for each gathered input, from weights per source and per axis value"


Tile: TypeAlias = Annotated[Region | None, Supplied.TILE]
Names: TypeAlias = Annotated[Sequence[str] | None, Supplied.NAMES]
Weights: TypeAlias = Annotated[Sequence[NonNegativeFloat] | None, Supplied.WEIGHTS]


def wired_key(name: str, stated_as: str, members: Sequence[int]) -> str:
    """The key, among an instance's parameters, of a wire that multiplies some of its weights."""
    return f"{name}.{stated_as}[{','.join(map(str, members))}]"


def wired_members(key: str) -> tuple[str, set[int]]:
    """The parameter that a key is for and, if `wired_key` made it, the weights that it affects."""
    name, _, rest = key.partition(".")
    return name, {int(i) for i in rest.rpartition("[")[2].rstrip("]").split(",") if i}
