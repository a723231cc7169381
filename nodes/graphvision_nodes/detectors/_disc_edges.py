"""The kernels of `disc_edges`. A vector's lanes are neighbouring windows of one row of the grid.

Rows are stored by phase, column `stride·i + phase` at [phase, i], so that the same pixel of
neighbouring windows lies side by side.
"""

import math
from typing import NamedTuple

import numpy as np

from graphvision import Array, Region
from graphvision_nodes._compiled import inlined, kernel, simd
from graphvision_nodes._compiled.planes import aligned, as_planes
from graphvision_nodes._compiled.simd import LANES, Vector, load, load_splat, maximum, splat, store
from graphvision_nodes.detectors.disc_tables import Layout

VOTES = 4  # planes: the windows' weight, and times it P(boundary), its cos 2θ and its sin 2θ


class Model(NamedTuple):
    """What turns a window's correlations into a posterior and a weight."""

    precisions: Array  # (hypotheses,): turns a squared correlation into the scatter it explains
    odds: Array  # (hypotheses,): against the flat window, before the data, with Occam's factor
    shrinkage: float  # how much of a fitted slope the slope's prior accepts
    floor: float  # the noise variance that a correlation sees
    template_error: float  # the fraction of an edge's energy that its template may miss
    misfit_power: float  # a window's weight falls as this power of its mean squared residual
    edge_bonus: float  # the extra weight of a window that holds an edge
    say: Array  # (pixels,): the window's weight at each


def add_votes(
    channels: Array, tile: Region, stride: int, layout: Layout, model: Model, votes: Array
) -> None:
    """Add what the windows of one size say to `votes`, (VOTES, H, W)."""
    radius, (count, height, width) = int(layout.dx.max()), channels.shape
    # The grid is centred on the image, so that mirroring the image mirrors the result.
    top, left = (
        ((whole - 1) * (stride + 1) // 2 - start) % stride
        for whole, start in ((tile.image_height, tile.top), (tile.image_width, tile.left))
    )
    rows, columns = len(range(top, height, stride)), len(range(left, width, stride))
    pitch = math.ceil(columns / LANES) * LANES + 2 * radius // stride + 2
    shape = (height + 2 * radius, stride, pitch)
    samples = np.full((count, *shape), np.nan, np.float32)
    for phase in range(stride):
        first = (phase - radius) % stride
        part, at = channels[:, :, first::stride], (first + radius) // stride
        samples[:, radius : radius + height, phase, at : at + part.shape[2]] = part
    column = left + radius + layout.dx
    taps = ((top + radius + layout.dy) * stride + column % stride) * pitch + column // stride
    angles, bins = layout.starts.shape[0], layout.starts.shape[1] - 1
    sizes = (
        len(taps),
        bins + layout.profiles.shape[1] + 1,
        len(model.odds),
        bins + 4,
        angles * bins,
    )
    sums = np.zeros((shape[0], VOTES, stride, pitch), np.float32)
    sum_taps = taps + (top + radius + layout.dy) * (VOTES - 1) * stride * pitch
    scratch = tuple(aligned(size * LANES) for size in sizes)
    _scan(samples, rows, columns, taps, sum_taps, layout, model, scratch, sums)
    _gather(sums, radius, votes)


@kernel
def _gather(sums: Array, radius: int, votes: Array) -> None:
    stride = sums.shape[2]
    for y in range(votes.shape[1]):
        for plane in range(VOTES):
            row = votes[plane, y]
            for first in range(min(stride, row.size)):
                source = sums[
                    y + radius, plane, (first + radius) % stride, (first + radius) // stride :
                ]
                if stride == 1:
                    for i in range(row.size):
                        row[i] += source[i]
                else:
                    for i in range((row.size - first + stride - 1) // stride):
                        row[np.uint64(first + i * stride)] += source[i]


@inlined
def _residuals(
    samples: Array, at: int, taps: Array, tilts: Array, shrinkage: float, cells: Array
) -> tuple[Vector, Vector]:
    """Write one channel's window less its mean and accepted slope; an unobserved pixel gets 0.

    Returns the number observed, and the scatter that is left.
    """
    simd.keep_loops_rolled()
    count, total = splat(0.0), splat(0.0)
    for cell in range(taps.size):
        value = load(samples, at + taps[cell])
        store(cells, cell * LANES, value)
        count += simd.where(simd.is_number(value), 1.0, 0.0)
        total += simd.where(simd.is_number(value), value, 0.0)
    mean = total / maximum(count, 1.0)
    scatter, tilt_x, tilt_y = splat(0.0), splat(0.0), splat(0.0)
    for cell in range(taps.size):
        value = load(cells, cell * LANES) - mean
        value = simd.where(simd.is_number(value), value, 0.0)
        store(cells, cell * LANES, value)
        scatter += value * value
        tilt_x += value * load_splat(tilts, cell)
        tilt_y += value * load_splat(tilts, taps.size + cell)
    tilted = tilt_x * tilt_x + tilt_y * tilt_y
    tilt_x, tilt_y = tilt_x * shrinkage, tilt_y * shrinkage
    for cell in range(taps.size):
        value = load(cells, cell * LANES) - tilt_x * load_splat(tilts, cell)
        store(cells, cell * LANES, value - tilt_y * load_splat(tilts, taps.size + cell))
    return count, scatter - tilted * shrinkage


@inlined
def _explain(
    cells: Array,
    layout: Layout,
    precisions: Array,
    first_channel: bool,
    totals: Array,
    gains: Array,
) -> Vector:
    """Add the scatter that each hypothesis explains to `gains`; return the most."""
    simd.keep_loops_rolled()
    profiles, bins = layout.profiles, layout.starts.shape[1] - 1
    reach, hypothesis, best = profiles.shape[1] // 2, 0, splat(0.0)
    for angle in range(layout.starts.shape[0]):
        members, starts, running = layout.members[angle], layout.starts[angle], splat(0.0)
        for index in range(bins - 1):
            in_bin = splat(0.0)
            for member in range(starts[index], starts[index + 1]):
                in_bin += load(cells, members[member] * LANES)
            running += in_bin
            store(totals, (reach + index) * LANES, running)  # the totals beyond both ends stay 0
        for index in range(bins):
            for blur in range(layout.reaches.size):
                correlation = splat(0.0)
                for tap in range(reach - layout.reaches[blur], reach + layout.reaches[blur]):
                    weight = load_splat(profiles, blur * 2 * reach + tap)
                    correlation += load(totals, (index + tap) * LANES) * weight
                gain = correlation * correlation * load_splat(precisions, hypothesis)
                if not first_channel:
                    gain += load(gains, hypothesis * LANES)
                store(gains, hypothesis * LANES, gain)
                best, hypothesis = maximum(gain, best), hypothesis + 1
    return best


@inlined
def _crossings(
    gains: Array, best: Vector, rate: Vector, layout: Layout, odds: Array, by_bin: Array,
    crossings: Array,
) -> Vector:  # fmt: skip
    """Write the posterior mass of the edges that cross each bin's pixels; return that of all."""
    simd.keep_loops_rolled()
    bins, hypothesis, total = layout.starts.shape[1] - 1, 0, splat(0.0)
    for angle in range(layout.starts.shape[0]):
        for index in range(bins):
            mass = splat(0.0)
            for _ in range(layout.reaches.size):
                fit = simd.rough_exp2((load(gains, hypothesis * LANES) - best) * rate)
                mass += fit * load_splat(odds, hypothesis)
                hypothesis += 1
            store(by_bin, (index + 2) * LANES, mass)
            total += mass
        same, next_to, beyond = (
            layout.crossing[angle, 0],
            layout.crossing[angle, 1],
            layout.crossing[angle, 2],
        )
        for index in range(bins):
            at = (index + 2) * LANES
            mass = load(by_bin, at) * same
            mass += (load(by_bin, at - LANES) + load(by_bin, at + LANES)) * next_to
            mass += (load(by_bin, at - 2 * LANES) + load(by_bin, at + 2 * LANES)) * beyond
            store(crossings, (angle * bins + index) * LANES, mass)
    return total


@inlined
def _vote(
    crossings: Array,
    weight: Vector,
    scale: Vector,
    say: Array,
    layout: Layout,
    sums: Array,
    at: int,
    taps: Array,
) -> None:
    simd.keep_loops_rolled()
    plane = sums.shape[2] * sums.shape[3]
    for cell in range(taps.size):
        crossed, cos, sin, bins = splat(0.0), splat(0.0), splat(0.0), layout.bins[cell]
        for angle in range(bins.size):
            mass = load(crossings, bins[angle] * LANES)
            crossed += mass
            cos += mass * load_splat(layout.directions, 2 * angle)
            sin += mass * load_splat(layout.directions, 2 * angle + 1)
        to, falloff = at + taps[cell], load_splat(say, cell)
        store(sums, to, load(sums, to) + weight * falloff)
        falloff *= scale
        store(sums, to + plane, load(sums, to + plane) + crossed * falloff)
        store(sums, to + 2 * plane, load(sums, to + 2 * plane) + cos * falloff)
        store(sums, to + 3 * plane, load(sums, to + 3 * plane) + sin * falloff)


@kernel
def _scan(
    samples: Array, rows: int, columns: int, taps: Array, sum_taps: Array, layout: Layout,
    model: Model, scratch: tuple[Array, ...], sums: Array,
) -> None:  # fmt: skip
    simd.keep_loops_rolled()
    cells, totals, gains, by_bin, crossings = scratch
    channels, _, stride, pitch = samples.shape
    for vector in (totals, by_bin):
        for at in range(0, vector.size, LANES):
            store(vector, at, splat(0.0))
    for row in range(rows):
        for column in range(0, columns, LANES):
            start = row * stride * stride * pitch
            count, scatter, best = splat(0.0), splat(0.0), splat(0.0)
            for channel in range(channels):
                at = channel * samples[0].size + start + column
                count, left = _residuals(samples, at, taps, layout.tilts, model.shrinkage, cells)
                scatter += left
                best = _explain(cells, layout, model.precisions, channel == 0, totals, gains)
            freedom = maximum(count - 3.0, 1.0) * channels
            residual = (scatter - best) / freedom
            # Where no hypothesis fits, what is left over counts as noise.
            rate = (0.5 * simd.LOG2_E) / (maximum(residual, 1.0) + (model.floor - 1))
            edges = _crossings(gains, best, rate, layout, model.odds, by_bin, crossings)
            total = edges + simd.rough_exp2((0.0 - best) * rate)

            misfit = residual / (1.0 + best * model.template_error / freedom)
            log_weight = simd.log(maximum(misfit, 1.0)) * -model.misfit_power
            weight = simd.exp(maximum(log_weight, -40.0)) * (1.0 + edges / total * model.edge_bonus)
            observed = count * (1 / taps.size)
            weight *= observed * observed * observed * observed
            weight = simd.where(simd.lane_numbers() < columns - column, weight, 0.0)
            _vote(
                crossings,
                weight,
                weight / total,
                model.say,
                layout,
                sums,
                VOTES * start + column,
                sum_taps,
            )


def as_likelihood(votes: Array, prior: Array, log_density: float) -> tuple[Array, Array]:
    """The log scale and relative likelihoods for which Bayes' rule gives the votes' shares."""
    log_scale = np.empty(votes.shape[1:], np.float32)
    relative = np.empty((len(prior), *votes.shape[1:]), np.float32)
    _normalise(votes, as_planes(1 / prior)[0], log_density, log_scale, relative)
    return log_scale, relative


@kernel
def _normalise(
    votes: Array, inverse_prior: Array, log_density: float, log_scale: Array, relative: Array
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
        simd.store_first(log_scale, at, simd.log(weight) + log_density, left)
        for label in range(5):
            ratio = shares[label] * load(inverse_prior, label * LANES)
            simd.store_first(relative, label * size + at, ratio, left)
