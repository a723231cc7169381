"""The kernel of `disc_edges`. A vector's lanes are neighbouring windows of one row of the grid."""

from typing import NamedTuple

from graphvision import Array
from graphvision_nodes.detectors.disc_tables import Layout
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import aligned
from graphvision_nodes.ops.simd import (
    LANES,
    Vector,
    load,
    load_splat,
    maximum,
    splat,
    store,
    where,
)


class Model(NamedTuple):
    """The constants that turn a window's correlations into a posterior and a weight."""

    precisions: Array  # (hypotheses,): turns a squared correlation into the scatter it explains
    odds: Array  # (hypotheses,): against no edge, before the data, with Occam's factor
    shrinkage: float  # how much of a fitted slope the slope's prior accepts
    # Two more hypotheses with no edge: a steep slope, and a curved surface such as a glow. Each has
    # its odds, and the shares of the scatter along slopes and along bends that it explains.
    steep: tuple[float, float, float]
    curved: tuple[float, float, float]
    noise: float  # the variance that a correlation sees
    template_error: float  # the fraction of an edge's energy that its template may miss
    misfit_power: float  # a window's weight falls as this power of its mean squared residual
    edge_bonus: float  # the extra weight of a window that holds an edge
    vote_weights: Array  # (pixels,): the weight of the window's vote at each pixel


def scratch_for(layout: Layout) -> tuple[Array, ...]:
    angles, bins = len(layout.starts), layout.starts.shape[1] - 1
    sizes = len(layout.dx), bins + 2 * layout.boxes[1] + 2, 2 * angles * bins, angles * bins
    return tuple(aligned(size * LANES) for size in sizes)


@inlined
def _fill_gaps(cells: Array, tilts: Array) -> tuple[Vector, Vector]:
    """Fills each unobserved pixel from the plane through the others, which suggests no edge.

    Returns the number observed, and the new sum.
    """
    size = tilts.shape[1]
    count = sum_x = sum_y = xx = xy = yy = total = along_x = along_y = splat(0.0)
    for cell in range(size):
        value = load(cells, cell * LANES)
        seen, value = (
            where(simd.is_number(value), 1.0, 0.0),
            where(simd.is_number(value), value, 0.0),
        )
        x, y = seen * load_splat(tilts, cell), seen * load_splat(tilts, size + cell)
        count, sum_x, sum_y, total = count + seen, sum_x + x, sum_y + y, total + value
        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        along_x, along_y = along_x + value * x, along_y + value * y
    inverse = 1.0 / maximum(count, 1.0)
    mean, mean_x, mean_y = total * inverse, sum_x * inverse, sum_y * inverse
    xx, xy, yy = xx - sum_x * mean_x + 1e-3, xy - sum_x * mean_y, yy - sum_y * mean_y + 1e-3
    along_x, along_y = along_x - sum_x * mean, along_y - sum_y * mean
    slope_x = (yy * along_x - xy * along_y) / (xx * yy - xy * xy)
    slope_y = (xx * along_y - xy * along_x) / (xx * yy - xy * xy)
    explained = slope_x * along_x + slope_y * along_y
    trust, total = explained / (explained + 8.0), splat(0.0)  # noise alone explains about 2
    for cell in range(size):
        rise = slope_x * (load_splat(tilts, cell) - mean_x)
        rise += slope_y * (load_splat(tilts, size + cell) - mean_y)
        value = load(cells, cell * LANES)
        value = where(simd.is_number(value), value, mean + trust * rise)
        store(cells, cell * LANES, value)
        total += value
    return count, total


@inlined
def _residuals(
    samples: Array, at: int, taps: Array, layout: Layout, shrinkage: float, cells: Array
) -> tuple[Vector, Vector, Vector, Vector]:
    """Writes one channel's window minus its mean and shrunk slope.

    Returns the number of pixels observed, the scatter left, and that along slopes and bends.
    """
    tilts, count, total = layout.tilts, splat(taps.size), splat(0.0)
    for cell in range(taps.size):
        value = load(samples, at + taps[cell])
        store(cells, cell * LANES, value)
        total += value
    if not simd.all_of(simd.is_number(total)):
        count, total = _fill_gaps(cells, tilts)
    mean = total * (1 / taps.size)
    scatter = tilt_x = tilt_y = saddle = twist = bowl = splat(0.0)
    for cell in range(taps.size):
        value = load(cells, cell * LANES) - mean
        scatter += value * value
        tilt_x += value * load_splat(tilts, cell)
        tilt_y += value * load_splat(tilts, taps.size + cell)
        saddle += value * load_splat(layout.bends, cell)
        twist += value * load_splat(layout.bends, taps.size + cell)
        bowl += value * load_splat(layout.bends, 2 * taps.size + cell)
    tilted = tilt_x * tilt_x + tilt_y * tilt_y
    tilt_x, tilt_y = tilt_x * shrinkage, tilt_y * shrinkage
    for cell in range(taps.size):
        value = load(cells, cell * LANES) - mean - tilt_x * load_splat(tilts, cell)
        store(cells, cell * LANES, value - tilt_y * load_splat(tilts, taps.size + cell))
    return (
        count,
        scatter - tilted * shrinkage,
        tilted,
        saddle * saddle + twist * twist + bowl * bowl,
    )


@inlined
def _explain(
    cells: Array, layout: Layout, precisions: Array, first_channel: bool, sums: Array, gains: Array
) -> Vector:
    """Adds the scatter that each hypothesis explains to `gains`, and returns the largest."""
    bins, reach = layout.starts.shape[1] - 1, layout.boxes[1]
    hypothesis, best = 0, splat(0.0)
    for index in range(reach + 2):
        store(sums, index * LANES, splat(0.0))
    for angle in range(len(layout.starts)):
        members, ends = layout.members[angle], layout.starts[angle, 1:]
        once, twice, thrice, start = splat(0.0), splat(0.0), splat(0.0), layout.starts[angle, 0]
        for index in range(bins - 1):
            in_bin = splat(0.0)
            for member in range(start, ends[index]):
                in_bin += load(cells, members[member] * LANES)
            once, start = once + in_bin, ends[index]
            twice += once
            thrice += twice
            store(sums, (reach + 2 + index) * LANES, thrice)
        for index in range(bins - 1, bins + reach):  # the whole window sums to 0
            thrice += twice
            store(sums, (reach + 2 + index) * LANES, thrice)
        for index in range(bins):
            at = (reach + 1 + index) * LANES
            middle = load(sums, at) + load(sums, at - LANES)
            for box in layout.boxes:
                outer = load(sums, at + box * LANES) + load(sums, at - (box + 1) * LANES)
                gain = (outer - middle) * (outer - middle) * load_splat(precisions, hypothesis)
                if not first_channel:
                    gain += load(gains, hypothesis * LANES)
                store(gains, hypothesis * LANES, gain)
                best, hypothesis = maximum(gain, best), hypothesis + 1
    return best


@inlined
def _crossings(
    gains: Array, best: Vector, rate: Vector, layout: Layout, odds: Array, crossings: Array
) -> tuple[Vector, Vector, Vector]:
    """Write the posterior mass of the edges that cross each bin's pixels.

    Returns the mass of all edges, and of their directions.
    """
    bins, hypothesis = layout.starts.shape[1] - 1, 0
    total, cos, sin = splat(0.0), splat(0.0), splat(0.0)
    for angle in range(len(layout.starts)):
        same, beside = (
            load_splat(layout.crossing, 3 * angle),
            load_splat(layout.crossing, 3 * angle + 1),
        )
        beyond = load_splat(layout.crossing, 3 * angle + 2)
        a = b = c = d = of_angle = splat(0.0)  # the masses of the last four bins
        for index in range(bins + 2):
            mass = splat(0.0)
            if index < bins:
                for _ in range(2):
                    fit = simd.rough_exp2((load(gains, hypothesis * LANES) - best) * rate)
                    mass, hypothesis = mass + fit * load_splat(odds, hypothesis), hypothesis + 1
            if index >= 2:
                crossing = c * same + (b + d) * beside + (a + mass) * beyond
                store(crossings, (angle * bins + index - 2) * LANES, crossing)
            a, b, c, d, of_angle = b, c, d, mass, of_angle + mass
        total += of_angle
        cos += of_angle * load_splat(layout.directions, 2 * angle)
        sin += of_angle * load_splat(layout.directions, 2 * angle + 1)
    return total, cos, sin


@inlined
def _vote(
    crossings: Array, factors: tuple[Vector, ...], vote_weights: Array, bins: Array, votes: Array,
    at: int, taps: Array,
) -> None:  # fmt: skip
    plane = votes.shape[2] * votes.shape[3]
    for cell in range(taps.size):
        even, odd, places = splat(0.0), splat(0.0), bins[cell]
        for pair in range(places.size >> 1):
            even += load(crossings, places[2 * pair] * LANES)
            odd += load(crossings, places[2 * pair + 1] * LANES)
        to, crossed = at + taps[cell], (even + odd) * load_splat(vote_weights, cell)
        store(votes, to, load(votes, to) + factors[0] * load_splat(vote_weights, cell))
        store(votes, to + plane, load(votes, to + plane) + crossed * factors[1])
        store(votes, to + 2 * plane, load(votes, to + 2 * plane) + crossed * factors[2])
        store(votes, to + 3 * plane, load(votes, to + 3 * plane) + crossed * factors[3])


@kernel
def scan(
    samples: Array, rows: int, columns: int, taps: Array, vote_taps: Array, layout: Layout,
    model: Model, scratch: tuple[Array, ...], votes: Array,
) -> None:  # fmt: skip
    """Add the votes of a grid of windows. `_disc_votes` lays out the samples and the votes."""
    cells, sums, gains, crossings = scratch
    channels, _, stride, pitch = samples.shape
    for row in range(rows):
        for column in range(0, columns, LANES):
            start = row * stride * stride * pitch
            count = scatter = tilted = bent = best = splat(0.0)
            for channel in range(channels):
                at = channel * samples[0].size + start + column
                one = _residuals(samples, at, taps, layout, model.shrinkage, cells)
                count, scatter, tilted, bent = (
                    one[0],
                    scatter + one[1],
                    tilted + one[2],
                    bent + one[3],
                )
                best = _explain(cells, layout, model.precisions, channel == 0, sums, gains)
            steep = tilted * model.steep[1] + bent * model.steep[2]
            curved = tilted * model.curved[1] + bent * model.curved[2]
            best, degrees_of_freedom = (
                maximum(best, maximum(steep, curved)),
                maximum(count - 3.0, 1.0) * channels,
            )
            residual = (scatter - best) / degrees_of_freedom
            # Where no hypothesis fits, what is left over counts as noise.
            rate = (0.5 * simd.LOG2_E) / (maximum(residual, 1.0) + (model.noise - 1))
            edges, cos, sin = _crossings(gains, best, rate, layout, model.odds, crossings)
            total = edges + simd.rough_exp2((0.0 - best) * rate)
            total += simd.rough_exp2((steep - best) * rate) * model.steep[0]
            total += simd.rough_exp2((curved - best) * rate) * model.curved[0]

            misfit = residual / (1.0 + best * model.template_error / degrees_of_freedom)
            log_weight = maximum(simd.log(maximum(misfit, 1.0)) * -model.misfit_power, -40.0)
            observed = count * (1 / taps.size)
            weight = simd.exp(log_weight) * (1.0 + edges / total * model.edge_bonus)
            weight *= observed * observed * observed * observed
            weight = where(simd.lane_numbers() < columns - column, weight, 0.0)
            scale, edges = weight / total, maximum(edges, 1e-37)
            factors = weight, scale, scale * (cos / edges), scale * (sin / edges)
            _vote(
                crossings,
                factors,
                model.vote_weights,
                layout.bins,
                votes,
                4 * start + column,
                vote_taps,
            )
