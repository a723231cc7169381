"""Displacement fields, and how they are drawn."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from graphvision import Array, Labels, Raster

_DIRECTIONS = {"right": 1, "down": 1j, "left": -1, "up": -1j}
_LEAST_FULL_COLOUR = 1.0  # pixels; otherwise a still scene would show its noise in full colour


def colour_wheel(vectors: Array) -> Array:
    """8-bit RGB for dx + i·dy: the hue is the direction, 0 is white and length 1 is pure."""
    sector = np.angle(vectors)[..., None] * (3 / np.pi)
    fading = (abs((sector - np.array([0, 2, 4]) + 3) % 6 - 3) - 1).clip(0, 1)
    return np.asarray(np.rint(255 * (1 - abs(vectors).clip(0, 1)[..., None] * fading)), np.uint8)


@dataclass(frozen=True, eq=False)
class Flow(Raster):
    """A displacement in pixels at each pixel. `numpy.asarray` gives dx and dy, as (2, H, W)."""

    dx: Array
    dy: Array

    def array(self) -> Array:
        return np.stack([self.dx, self.dy], -3)

    def _full_colour(self) -> float:
        """The length that is drawn in full colour."""
        step = max(max(self.extent) // 256, 1)
        lengths = np.hypot(self.dx[..., ::step, ::step], self.dy[..., ::step, ::step])
        return max(float(np.quantile(lengths, 0.99)), _LEAST_FULL_COLOUR)

    def picture(self, background: Array | None) -> Array:
        return colour_wheel((self.dx + 1j * self.dy) / self._full_colour())

    def legend(self) -> Mapping[str, str]:
        length, colours = self._full_colour(), colour_wheel(np.array([*_DIRECTIONS.values()]))
        return {"still": "#ffffff"} | {
            f"{length:.2g} px {name}": f"#{colour.tobytes().hex()}"
            for name, colour in zip(_DIRECTIONS, colours, strict=True)
        }


@dataclass(frozen=True, eq=False)
class Displacements(Raster):
    """The displacement that each label stands for at each pixel.

    Attributes:
        dx: (labels, H, W), to the right.
        dy: (labels, H, W), downwards.
        variance: (H, W), of a displacement that has the right label, in square pixels.
    """

    labels: Labels
    dx: Array
    dy: Array
    variance: Array

    def array(self) -> Array:
        return np.stack([self.dx, self.dy], -4)
