"""The planes into which the windows of `disc_edges` vote.

A strided grid stores each row by phase, column `stride·i + phase` at [phase, i], so that the same
pixel of neighbouring windows lies side by side.
"""

import math

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.detectors._disc_edges import Model, scan, scratch_for
from graphvision_nodes.detectors.disc_tables import Layout
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.planes import as_planes
from graphvision_nodes.ops.simd import LANES, maximum

VOTES = 4  # planes: the windows' weight, and its products with P(boundary), cos 2θ and sin 2θ


def _grid(start: int, length: int, whole: int, stride: int, idle: int) -> tuple[int, int]:
    """The first window along one axis of a tile, and how many there are.

    The grid is centred on the image, so that mirroring the image mirrors the result. Windows within
    `idle` pixels of a neighbouring tile vote only in the halo, and are left out.
    """
    begin, end = idle * (start > 0), length - idle * (start + length < whole)
    first = begin + ((whole - 1) * (stride + 1) // 2 - start - begin) % stride
    return first, len(range(first, end, stride))


def gather_votes(channels: Array, tile: Region, stride: int, layout: Layout, model: Model) -> Array:
    """The votes of one grid of windows, as (VOTES, H, W)."""
    count, height, width = channels.shape
    margin = int(layout.dx.max())
    pitch = math.ceil(width / stride) + LANES + 2 * margin // stride + 2
    samples = np.full((count, height + 2 * margin, stride, pitch), np.nan, np.float32)
    for first in range(stride):
        (at, phase), part = divmod(first + margin, stride), channels[:, :, first::stride]
        samples[:, margin : margin + height, phase, at : at + part.shape[2]] = part
    by_phase = np.zeros((height + 2 * margin, VOTES, stride, pitch), np.float32)
    top, rows = _grid(tile.top, height, tile.image_height, stride, margin)
    left, columns = _grid(tile.left, width, tile.image_width, stride, margin)
    row, (column, phases) = top + margin + layout.dy, divmod(left + margin + layout.dx, stride)
    taps, vote_taps = ((row * n * stride + phases) * pitch + column for n in (1, VOTES))
    scan(samples, rows, columns, taps, vote_taps, layout, model, scratch_for(layout), by_phase)
    votes = np.empty((VOTES, height, width), np.float32)
    _put_in_order(by_phase, margin, votes)
    return votes


@kernel
def _put_in_order(by_phase: Array, margin: int, votes: Array) -> None:
    stride = by_phase.shape[2]
    for y in range(votes.shape[1]):
        for plane in range(VOTES):
            for first in range(stride):
                at, phase = divmod(first + margin, stride)
                row, source = (
                    votes[plane, y, first::stride],
                    by_phase[y + margin, plane, phase, at:],
                )
                for i in range(row.size):
                    row[i] = source[i]


def as_ratios(votes: Array, prior: Array) -> tuple[Array, Array]:
    """The log of the windows' weight, and ratios for which Bayes' rule gives the votes' shares."""
    log_scale = np.empty(votes.shape[1:], np.float32)
    relative = np.empty((len(prior), *votes.shape[1:]), np.float32)
    _normalise(votes, *as_planes(1 / prior), log_scale, relative)
    return log_scale, relative


@kernel
def _normalise(
    votes: Array, inverse_prior: Array, prior_step: int, log_scale: Array, relative: Array
) -> None:
    size = log_scale.size
    for at in range(0, size, LANES):
        left = size - at
        weight = simd.load_first(votes, at, left) + 1e-30
        crossed = simd.load_first(votes, size + at, left) / weight
        cos = simd.load_first(votes, 2 * size + at, left) / weight
        sin = simd.load_first(votes, 3 * size + at, left) / weight
        # The four orientations' shares have the votes' mean direction.
        even = maximum(crossed - simd.absolute(cos) - simd.absolute(sin), 1e-20) * 0.25
        shares = (
            maximum(1.0 - crossed, 1e-4),
            even + maximum(cos, 0.0),
            even + maximum(sin, 0.0),
            even - simd.minimum(cos, 0.0),
            even - simd.minimum(sin, 0.0),
        )
        simd.store_first(log_scale, at, simd.log(weight), left)
        for label in range(5):
            place = label * inverse_prior.shape[1] + at * prior_step
            ratio = shares[label] * simd.load_first(inverse_prior, place, left)
            simd.store_first(relative, label * size + at, ratio, left)
