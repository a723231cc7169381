"""Fitting round Gaussians on a sloping ground to many windows at once, in any number of dimensions.

A window's parameters are the ground's level and slopes, and then for each Gaussian its height, the
logarithm of its standard deviation, and its position. The lanes of a vector are windows.
"""

from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.simd import LANES, Vector, load, store, where

_ROUNDS = 7


class Gaussians(NamedTuple):
    """Fitted parameters. The last axis of each array counts the windows.

    Attributes:
        ground: The level at the window's origin.
        height: (Gaussians, n).
        scale: (Gaussians, n), the standard deviations.
        place: (Gaussians, axes, n).
        error: (Gaussians, n): the variance of a coordinate of `place`, in noise of variance 1.
        residuals: (samples, n), 0 where unobserved.
        freedom: The observed samples, less the parameters.
    """

    ground: Array
    height: Array
    scale: Array
    place: Array
    error: Array
    residuals: Array
    freedom: Array

    @property
    def variance(self) -> Array:
        """Of what the fit leaves unexplained."""
        return np.asarray(np.einsum("sn,sn->n", self.residuals, self.residuals) / self.freedom)


def _in_whole_vectors(rows: Array) -> Array:
    padded = np.ones((len(rows), rows.shape[1] + -rows.shape[1] % LANES), np.float32)
    padded[:, : rows.shape[1]] = rows
    return padded


def fit_gaussians(
    samples: Array, points: Array, height: Array, scale: Array, place: Array
) -> Gaussians:
    """Gauss–Newton steps from a start, with weak priors there that steady a faint fit.

    Args:
        samples: (samples, n), NaN where unobserved.
        points: (samples, axes), where they lie.
        height: The start, shaped as in `Gaussians`. The first Gaussian's is not 0.
        scale: Likewise.
        place: Likewise.
    """
    (count, axes, windows), seen = place.shape, np.isfinite(samples)
    unit = abs(height[0]).clip(1e-30)
    level = np.where(seen, samples, 0).sum(0) / seen.sum(0).clip(1)
    each = np.concatenate([(height / unit)[:, None], np.log(scale)[:, None], place], 1)
    start = np.vstack([np.zeros((1 + axes, windows)), *each])
    spread = np.ones_like(each)
    spread[:, 0], spread[:, 1], spread[:, 2:] = 2, 0.35, 0.6 * scale[:, None]
    spread = np.vstack([np.full((1 + axes, windows), 10), *spread])
    residuals, start, spread = map(_in_whole_vectors, ((samples - level) / unit, start, spread))
    fitted, errors, size = start.copy(), np.empty_like(start), len(start) + 1
    scratch = np.empty((2, size * LANES), np.float32), np.empty(size * size * LANES, np.float32)
    _fit(
        residuals, np.array(points, np.float32, order="C"), start, spread, fitted, errors, *scratch
    )
    each, errors = (
        a[1 + axes :, :windows].reshape(count, axes + 2, windows) for a in (fitted, errors)
    )
    each = each.astype(float)
    return Gaussians(
        level + unit * fitted[0, :windows], unit * each[:, 0], np.exp(each[:, 1]), each[:, 2:],
        errors[:, 2:].mean(1) / unit**2, unit * residuals[:, :windows],
        (seen.sum(0) - len(start)).clip(1),
    )  # fmt: skip


@inlined
def _derivatives(
    fitted: Array, first: int, point: Array, precisions: Array, terms: Array
) -> Vector:
    """The model's value at a point. Its derivative by each parameter goes into `terms`."""
    axes, pitch = len(point), fitted.shape[1]
    value = load(fitted, first)
    store(terms, 0, simd.splat(1.0))
    for axis in range(axes):
        value += load(fitted, (1 + axis) * pitch + first) * point[axis]
        store(terms, (1 + axis) * LANES, simd.splat(point[axis]))
    for at in range(1 + axes, len(fitted), axes + 2):
        precision, square = load(precisions, at * LANES), simd.splat(0.0)
        for axis in range(axes):
            gap = point[axis] - load(fitted, (at + 2 + axis) * pitch + first)
            square += gap * gap * precision
        shape = where(square < 30.0, simd.exp(-0.5 * square), 0.0)
        light = shape * load(fitted, at * pitch + first)
        store(terms, at * LANES, shape)
        store(terms, (at + 1) * LANES, light * square)
        for axis in range(axes):
            gap = point[axis] - load(fitted, (at + 2 + axis) * pitch + first)
            store(terms, (at + 2 + axis) * LANES, light * gap * precision)
        value += light
    return value


@inlined
def _sweep(matrix: Array, size: int) -> None:
    """Invert all but the last row and column, which leaves the solution in the last column."""
    for k in range(size - 1):
        pivot = 1.0 / simd.maximum(load(matrix, (k * size + k) * LANES), 1e-6)
        store(matrix, (k * size + k) * LANES, simd.splat(1.0))
        for j in range(size):
            store(matrix, (k * size + j) * LANES, load(matrix, (k * size + j) * LANES) * pivot)
        for i in range(size - 1):
            if i != k:
                factor = load(matrix, (i * size + k) * LANES)
                store(matrix, (i * size + k) * LANES, simd.splat(0.0))
                for j in range(size):
                    at = (i * size + j) * LANES
                    store(
                        matrix, at, load(matrix, at) - factor * load(matrix, (k * size + j) * LANES)
                    )


@kernel
def _fit(
    samples: Array, points: Array, start: Array, spread: Array, fitted: Array, errors: Array,
    scratch: Array, matrix: Array,
) -> None:  # fmt: skip
    """`samples` become the residuals."""
    (last, pitch), axes = start.shape, points.shape[1]
    size, terms, precisions = last + 1, scratch[0], scratch[1]
    for first in range(0, pitch, LANES):
        for step in range(_ROUNDS + 1):
            matrix[:] = 0
            for at in range(1 + axes, last, axes + 2):
                store(
                    precisions, at * LANES, simd.exp(-2.0 * load(fitted, (at + 1) * pitch + first))
                )
            for index in range(len(points)):
                gap = load(samples, index * pitch + first)
                gap -= _derivatives(fitted, first, points[index], precisions, terms)
                is_seen = simd.is_number(gap)
                store(terms, last * LANES, where(is_seen, gap, 0.0))
                if step == _ROUNDS:
                    store(samples, index * pitch + first, load(terms, last * LANES))
                    continue
                for i in range(size):
                    term = where(is_seen, load(terms, i * LANES), 0.0)
                    for j in range(i, size):
                        at = (i * size + j) * LANES
                        store(matrix, at, load(matrix, at) + term * load(terms, j * LANES))
            if step == _ROUNDS:
                break
            variance = load(matrix, (size * size - 1) * LANES) * (1 / len(points)) + 1e-5
            for i in range(last):
                for j in range(i):
                    store(matrix, (i * size + j) * LANES, load(matrix, (j * size + i) * LANES))
                own, side, at = (i * size + i) * LANES, (i * size + last) * LANES, i * pitch + first
                pull = variance / (load(spread, at) * load(spread, at))
                store(matrix, own, load(matrix, own) + pull)
                store(
                    matrix, side, load(matrix, side) + pull * (load(start, at) - load(fitted, at))
                )
            _sweep(matrix, size)
            for i in range(last):
                at, limit = i * pitch + first, 0.6 * load(spread, i * pitch + first)
                move = simd.maximum(load(matrix, (i * size + last) * LANES), 0.0 - limit)
                store(fitted, at, load(fitted, at) + simd.minimum(move, limit))
                store(errors, at, load(matrix, (i * size + i) * LANES))
