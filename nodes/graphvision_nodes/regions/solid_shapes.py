"""The shape of a region in a volume."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from graphvision import Array

if TYPE_CHECKING:
    from graphvision_nodes.ops.runs import Runs

# One of each pair of opposite steps to a voxel's 26 neighbours.
_STEPS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))[14:]
_DIRECTIONS = 4000


def _shares_of_sphere(lines: Array) -> Array:
    """The share of all directions that lie nearest to each line, counted on a Fibonacci lattice."""
    index = np.arange(_DIRECTIONS)
    z, turn = (index + 0.5) / _DIRECTIONS * 2 - 1, index * np.pi * (3 - 5**0.5)
    directions = np.c_[z, np.sqrt(1 - z**2)[:, None] * np.c_[np.sin(turn), np.cos(turn)]]
    nearest = abs(directions @ (lines / np.linalg.norm(lines, axis=1)[:, None]).T).argmax(1)
    return np.bincount(nearest, minlength=len(lines)) / _DIRECTIONS


def surface_areas(labels: Array, runs: "Runs", spacing: Array) -> Array:
    """Each region's surface area, by Crofton's formula with lines in 13 directions."""
    padded, lines = np.pad(labels, 1), _STEPS * spacing
    flat, strides = padded.ravel(), np.array(padded.strides) // padded.itemsize
    inside = np.flatnonzero(flat)
    own, areas = flat[inside], np.zeros(len(runs.names))
    per_line = 4 * _shares_of_sphere(lines) * spacing.prod() / np.linalg.norm(lines, axis=1)
    for step, area in zip(_STEPS @ strides, per_line, strict=True):
        leaving = np.searchsorted(runs.names, own[flat[inside + step] != own])
        areas += area * np.bincount(leaving, minlength=len(areas))
    return areas


def ellipsoid(covariance: Array) -> dict[str, Array]:
    """The axes of the ellipsoid with the same second moments."""
    minor, middle, major = np.sqrt(20 * np.linalg.eigvalsh(covariance).clip(0)).T
    return {"major_axis": major, "middle_axis": middle, "minor_axis": minor}
