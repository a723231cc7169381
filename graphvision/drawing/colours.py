"""Colour scales for numbers, and colours for labels."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from graphvision.tensors.base import Array

Colours: TypeAlias = tuple[str, ...]  # each "#rrggbb"

GREYS: Colours = ("#000000", "#ffffff")
# Samples of matplotlib's magma and viridis, which would take longer to import than to apply.
MAGMA = ("#000004", "#2c115f", "#721f81", "#b73779", "#f1605d", "#feb078", "#fcfdbf")
VIRIDIS = ("#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743", "#fde725")
DISTINCT: Colours = (
    *("#4e9be6", "#f28e2b", "#59c16b", "#e1575f", "#b07ad9", "#edd048"),
    *("#4fd0c8", "#ff9dc4", "#a0785a", "#2f55b0", "#b5dd6a", "#d9d9d9"),
)
STAINS: Colours = ("#ff00ff", "#00ff00", "#00a0ff", "#ffc000", "#ff3000", "#c0c0c0")
HIGHLIGHT = "#ffc400"
UNOBSERVED = "#27405e"
NOTHING = ("none", "background", "absent")  # labels that are left dark


def rgb(colours: Sequence[str]) -> Array:
    """(colours, 3) uint8."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def hue(turns: float) -> str:
    return "#" + bytes(round(255 * c) for c in colorsys.hsv_to_rgb(turns % 1, 0.75, 1)).hex()


HUES: Colours = tuple(hue(sixth / 6) for sixth in range(7))


@dataclass(frozen=True)
class ColourBar:
    """Evenly spaced colours for the numbers from `low` to `high`."""

    colours: Colours
    low: float
    high: float
    title: str = ""

    def quantise(self, values: Array) -> tuple[Array, Array]:
        """8-bit indices and their palette. If any value is NaN, the last entry is for those."""
        missing = np.isnan(values)
        top = 254 if missing.any() else 255
        stops = np.linspace(0, top, len(self.colours))
        ramp = [np.interp(np.arange(256), stops, channel) for channel in rgb(self.colours).T]
        palette = np.rint(ramp).T.astype(np.uint8)
        palette[top + 1 :] = rgb([UNOBSERVED])
        levels = np.clip((values - self.low) * (top / (self.high - self.low)) + 0.5, 0, top)
        levels[missing] = 255
        return levels.astype(np.uint8), palette


def label_colours(labels: Sequence[str]) -> dict[str, str]:
    """A hue for each label that ends in an angle, such as "boundary/45", and a colour for the rest.

    Only one family can have the hues.
    """
    angles = {label: angle for label in labels if (angle := _angle(label)) is not None}
    oriented = next(iter(angles), "").partition("/")[0]
    colours = dict.fromkeys(NOTHING, "#000000") | {
        label: hue(angle / 180)
        for label, angle in angles.items()
        if label.partition("/")[0] == oriented
    }
    rest = [label for label in labels if label not in colours]
    palette = DISTINCT[::-1] if angles else DISTINCT
    if len(rest) > len(palette):
        palette = tuple(hue(0.618 * index) for index in range(len(rest)))
    colours |= zip(rest, palette, strict=False)
    return {label: colours[label] for label in labels}


def _angle(label: str) -> float | None:
    refinement = label.partition("/")[2]
    return float(refinement) if refinement.replace(".", "", 1).isdecimal() else None
