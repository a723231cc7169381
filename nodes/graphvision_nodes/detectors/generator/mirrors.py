"""Correlating a window with a filter and its three mirror images for the cost of one.

A window is the sum of four parts, each even or odd down and across. A mirror changes only the
signs of the parts' correlations. Most models hold each hypothesis together with its mirror images.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphvision import Array

GROUP = 4  # filters that a kernel correlates at once
_SIGNS = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])  # mirror, part
_ALIKE = 1e-6  # unit filters whose projections differ by less are the same


class Mirrored(NamedTuple):
    """Filters in the four parts, without those that mirror another."""

    sources: Array  # (samples, 4): a sample of a part is a sum of these of the window,
    factors: Array  # (samples, 4): times these
    starts: Array  # of each part's samples, and the end
    filters: Array  # grouped rows
    slots: Array  # for each filter: 4 × the row that it mirrors, plus the mirror
    signs: Array  # for each filter: -1 if it is that mirror image negated


def grouped(rows: Array) -> Array:
    """Interleaved as (groups, columns, GROUP), so that a kernel reads them in order."""
    rows = np.pad(rows, ((0, -len(rows) % GROUP), (0, 0)))
    groups = rows.reshape(len(rows) // GROUP, GROUP, rows.shape[1])
    return np.array(groups.transpose(0, 2, 1), np.float32, order="C")


def _parts(pixels: int, size: int) -> tuple[Array, Array, Array]:
    """An orthonormal change of the samples. Those after the window's pixels count as even."""
    side = math.isqrt(pixels)
    y, x = np.indices((side // 2 + 1,) * 2).reshape(2, -1, 1)
    corners = pixels // 2 + y * side * _SIGNS[2] + x * _SIGNS[1]
    scales = 0.5 / np.sqrt((1 + (y == 0)) * (1 + (x == 0)))
    further = np.arange(pixels, size).repeat(4).reshape(-1, 4)
    has = [np.ravel((y >= part // 2) & (x >= part % 2)) for part in range(4)]
    sources = np.vstack([further, *(corners[each] for each in has)])
    factors = [(scales * signs)[each] for signs, each in zip(_SIGNS, has, strict=True)]
    starts = np.r_[0, len(further) + np.cumsum([len(each) for each in factors])]
    return sources, np.vstack([np.full(further.shape, 0.25), *factors]), starts


def mirrored(filters: Array, pixels: int) -> Mirrored:
    """From rows that hold a square window's pixels, and then any further samples."""
    sources, factors, starts = _parts(pixels, filters.shape[1])
    parts = (filters[:, sources] * factors).sum(2)
    # Two random projections of each mirror image tell it from all other filters.
    probes = np.random.default_rng(0).standard_normal((filters.shape[1], 2))
    spans = [slice(*span) for span in pairwise(starts)]
    marks = np.tensordot(_SIGNS, [parts[:, span] @ probes[span] for span in spans], 1)
    each = np.arange(len(filters))
    mirrors = abs(marks[..., 0]).argmax(0)
    signs = np.where(marks[mirrors, each, 0] < 0, -1, 1)
    keys = np.rint(marks[mirrors, each] * signs[:, None] / _ALIKE) + 0.0
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    flips = _SIGNS[mirrors[firsts]].repeat(np.diff(starts), 1) * signs[firsts, None]
    return Mirrored(
        sources, factors.astype(np.float32), starts, grouped(parts[firsts] * flips),
        4 * rows.ravel() + mirrors, signs,
    )  # fmt: skip
