"""Nodes in plain numpy, which start quickly and can be made to fail at a chosen picture."""

import os
import signal
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from graphvision import Image, LabelMap, Map, Mask, Raster, Region, Table, Tile, node

SCALE = 1


@dataclass(frozen=True, eq=False)
class Residual(Raster):
    values: np.ndarray

    def array(self):
        return self.values


class Spots(Table):
    def documents(self):
        return {".txt": f"{len(self)} spots"}


def trip():
    """If a test has armed the trap, send the signal that it names, once."""
    trap = Path(os.environ.get("TRAP", "no trap"))
    try:
        name = trap.read_text()
        trap.unlink()
    except FileNotFoundError:
        return
    name, _, whom = name.partition(" ")
    os.kill(os.getppid() if whom == "parent" else os.getpid(), getattr(signal, name))


@node(samples=True)
def corner_level(image: Image) -> float:
    corner = image.crop(Region(0, 0, 4, 4, *image.extent))
    return float(np.nanmean(corner.grey()))


def box(grey, reach):
    padded, (height, width) = np.pad(grey, reach, "edge"), grey.shape
    steps = range(2 * reach + 1)
    return sum(padded[k : k + height, k : k + width] for k in steps) / np.float32(len(steps))


@node(halo=lambda reach: reach)
def box_residual(image: Image, *, level: float, reach: int = 2, tile: Tile = None) -> Residual:
    if (grey := image.grey()).max() == 255:
        warnings.warn("saturated", stacklevel=1)
        trip()
    rows = np.arange(tile.top, tile.top + tile.height, dtype=np.float32)[:, None]
    return Residual(box(grey, reach) - np.float32(level) + rows % 3)


@node(halo=1)
def scaled(residual: Residual) -> Map:
    return Map(box(residual.values, 1) * SCALE)


@node(halo=0)
def over_cut(values: Map, *, cut: float) -> Mask:
    return Mask(values.values > cut)


@node
def ranked(mask: Mask) -> LabelMap:
    return LabelMap((mask.values.cumsum(1) * mask.values).astype(np.int32))


@node
def count_spots(mask: Mask) -> Spots:
    y, x = np.nonzero(mask.values)
    return Spots({"x": x[:3], "y": y[:3]})
