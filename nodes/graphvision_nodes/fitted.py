"""Nodes whose fitted numbers are a table of named coefficients."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from graphvision import Fit, InputError, shipped_weights

Stated: TypeAlias = dict[str, float] | None


@dataclass(frozen=True)
class Coefficients:
    """The parameter `coefficients` of a node. Its defaults are those in a shipped weights file.

    Attributes:
        pipeline: The shipped pipeline whose weights hold the defaults.
        node: The node's name there.
        fitter: The function that fits them, as for `Fit`.
    """

    pipeline: str
    node: str
    fitter: str | None = None

    @property
    def fit(self) -> Fit:
        return Fit(("coefficients",), self.fitter)

    def __call__(self, coefficients: Stated) -> Mapping[str, float]:
        """The defaults, overridden by the stated values. It also serves as a node's `check`."""
        defaults = shipped_weights(self.pipeline).nodes[self.node].values["coefficients"]
        for name in (coefficients or {}).keys() - defaults.keys():
            raise InputError(f"unknown coefficient {name!r}; choose from {', '.join(defaults)}")
        return {**defaults, **(coefficients or {})}


def log_contrast(contrast: float) -> float:
    """The log of the contrast over 20, clipped to the range that coefficients were fitted on."""
    return math.log(min(max(contrast, 4), 80) / 20)
