"""The fitted numbers of the `photo` pipeline, and their file."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from graphvision import Array, InputError, Tensor, node

SKETCH, LINKED, FINAL, SPREAD = "sketch", "linked", "final", "spread"
PRIOR = "prior"

_SHIPPED = Path(__file__).with_name("weights.json")
_LARGEST_FILE = 1 << 20

_Weight = Annotated[float, Field(ge=-1000, le=1000)]


class _File(BaseModel):
    version: Literal[1]
    fitted_on: str = ""
    stages: dict[str, dict[str, tuple[_Weight, _Weight, _Weight]]]


@dataclass(frozen=True, eq=False)
class PhotoWeights(Tensor):
    """By stage and cue: its weight in clean colour, and what noise and greyness add to that."""

    stages: Mapping[str, Mapping[str, Sequence[float]]]
    fitted_on: str = ""

    def array(self) -> Array:
        return np.array([row for stage in self.stages.values() for row in stage.values()])

    def stage(self, stage: str, conditions: Sequence[float]) -> Callable[[str], float]:
        """The weight of each cue, for a picture's `Appearance.conditions`."""
        rows = self.stages.get(stage, {})

        def weight(cue: str) -> float:
            if cue not in rows:
                raise InputError(f"the weights have no {cue!r} in a stage {stage!r}")
            return sum(part * amount for part, amount in zip(rows[cue], conditions, strict=True))

        return weight

    def text(self) -> str:
        """JSON with a line for each cue."""

        def table(rows: Mapping[str, Sequence[float]]) -> str:
            cells = {cue: ", ".join(f"{part:7.3f}" for part in row) for cue, row in rows.items()}
            return ",\n".join(f"    {json.dumps(cue) + ':':32}[{cells[cue]}]" for cue in rows)

        stages = (
            f"  {json.dumps(name)}: {{\n{table(rows)}}}" for name, rows in self.stages.items()
        )
        head = f'{{"version": 1,\n "fitted_on": {json.dumps(self.fitted_on)},\n "stages": {{\n'
        return head + ",\n".join(stages) + "}}\n"

    def documents(self) -> Mapping[str, str]:
        return {".json": self.text()}

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                content = file.read(_LARGEST_FILE + 1)
            if len(content) > _LARGEST_FILE:
                raise InputError(f"{path} is over 1 MiB, so it is not a file of weights")
            saved = _File.model_validate_json(content.decode(json.detect_encoding(content)))
        except (OSError, UnicodeError) as error:
            raise InputError(f"{path} cannot be read as text: {error}") from None
        except ValidationError as error:
            fault = error.errors()[0]
            reason = ": ".join([*map(str, fault["loc"][:3]), fault["msg"]])
            raise InputError(f"{path} is not a file of weights: {reason}") from None
        return cls(saved.stages, saved.fitted_on)


@cache
def _shipped() -> PhotoWeights:
    return PhotoWeights.load(_SHIPPED)


@node
def photo_weights(*, file: Path | None = None) -> PhotoWeights:
    """The weights of the cues to boundaries in photographs.

    Args:
        file: What `graphvision fit-photo` wrote. Without it, weights fitted on BSDS500.
    """
    return PhotoWeights.load(file) if file else _shipped()
