"""The kernel of Gibbs sampling, of which annealing and ICM are cooled forms.

Pixels are drawn in four colours, by the parity of their row and column in the image, so that no
two neighbours change at once. The order (0,0), (0,1), (1,1), (1,0) changes each parity twice a
sweep, so news travels two pixels a sweep. A pixel's random number is a hash of its place.
Even and odd columns are stored apart, so that a vector holds pixels of one colour.
"""

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.ops.compiling import inlined, kernel
from graphvision_nodes.ops.planes import aligned
from graphvision_nodes.ops.simd import (
    LANES,
    LOG2_E,
    Vector,
    absolute,
    exp2,
    load,
    log,
    maximum,
    splat,
    store,
    store_first,
    where,
)

_GREEDY = 1e12  # a coldness at which only the best label has any weight
_OUTSIDE = -1


def sample(
    local: Array, steps: Array, compatibilities: Array, temperatures: Array, counted: int,
    seed: int, tile: Region,
) -> tuple[Array, Array]:  # fmt: skip
    """The last labelling, and the mean conditional probabilities over the last `counted` sweeps.

    It starts from each pixel's best label without the field.
    """
    labels, height, width = local.shape
    pitch = (width // 2 // LANES + 2) * LANES
    logs = np.zeros((height, 2, labels, pitch), np.float32)
    state = np.full((height + 2, 2, pitch), _OUTSIDE, np.float32)
    columns = [(width + 1) // 2, width // 2]
    for odd, count in enumerate(columns):
        logs[:, odd, :, :count] = local[:, :, odd::2].transpose(1, 0, 2)
    _start(logs, width, state)
    shifted = np.arange(2)[:, None] + steps[:, 1]
    offsets = (2 * steps[:, 0] + shifted % 2 - np.arange(2)[:, None]) * pitch + shifted // 2
    couplings = np.log(compatibilities).ravel()
    sums = np.zeros(logs.shape if counted else (0, 0, 0, 0), np.float32)
    _sweep(
        logs, tuple(range(labels)), tuple(map(tuple, offsets.tolist())), couplings,
        1 / np.maximum(temperatures, 1 / _GREEDY), counted, np.uint32(seed), tile.top, tile.left,
        width, state, sums, aligned(pitch), aligned((len(steps) + 1) * labels * LANES),
    )  # fmt: skip
    last = np.empty((height, width), np.int32)
    means = np.empty((labels if counted else 0, height, width), np.float32)
    for odd, count in enumerate(columns):
        last[:, odd::2] = state[1:-1, odd, 1 : count + 1]
        if counted:
            means[:, :, odd::2] = sums[:, odd, :, :count].transpose(1, 0, 2) / counted
    return last, means


@kernel
def _start(logs: Array, width: int, state: Array) -> None:
    """Turn probabilities into their logarithms, and give each pixel its likeliest label."""
    height, _, labels, pitch = logs.shape
    for line in range(2 * height):
        count = (width + 1 - line % 2) // 2
        for x in range(0, count, LANES):
            best, chosen = splat(0.0), splat(0.0)
            for a in range(labels):
                at = (line * labels + a) * pitch + x
                share = load(logs, at)
                best, chosen = maximum(share, best), where(share > best, a, chosen)
                store(logs, at, log(maximum(share, 1e-37)))
            store_first(state, (line + 2) * pitch + 1 + x, chosen, count - x)


@inlined
def mixed_bits(value: np.uint32) -> np.uint32:
    """MurmurHash3's finaliser."""
    value = np.uint32(np.uint32(value ^ (value >> 16)) * np.uint32(0x85EBCA6B))
    value = np.uint32(np.uint32(value ^ (value >> 13)) * np.uint32(0xC2B2AE35))
    return np.uint32(value ^ (value >> 16))


@inlined
def _fill_uniform(uniform: Array, key: np.uint32, first: int) -> None:
    """A number in (0, 1) for every other column from `first`."""
    for i in range(uniform.size):
        bits = mixed_bits(
            np.uint32(key ^ np.uint32(np.uint32(first + 2 * i) * np.uint32(0x9E3779B1)))
        )
        uniform[i] = np.float32(np.int32(bits >> 8) | 1) * np.float32(2.0**-24)


@inlined
def _conditional(
    logs: Array, at: int, labels: int, state: Array, site: int, offsets: tuple[int, ...],
    couplings: Array, rate: Vector, weights: Array,
) -> Vector:  # fmt: skip
    """Write each label's weight given the neighbours, and return their sum."""
    for k in range(len(offsets)):
        neighbour = load(state, site + offsets[k])
        for b in range(labels):
            holds = where(absolute(neighbour - b) < 0.5, 1.0, 0.0)
            store(weights, ((k + 1) * labels + b) * LANES, holds)
    best, total = splat(-np.inf), splat(0.0)
    for a in range(labels):
        score = load(logs, at + a * logs.shape[3])
        for k in range(len(offsets)):
            for b in range(labels):
                coupling = couplings[(k * labels + a) * labels + b]
                score += coupling * load(weights, ((k + 1) * labels + b) * LANES)
        store(weights, a * LANES, score)
        best = maximum(score, best)
    for a in range(labels):
        weight = exp2((load(weights, a * LANES) - best) * rate)
        store(weights, a * LANES, weight)
        total += weight
    return total


@kernel
def _sweep(
    logs: Array, indices: tuple[int, ...], offsets: tuple[tuple[int, ...], ...], couplings: Array,
    coldness: Array, counted: int, seed: np.uint32, top: int, left: int, width: int, state: Array,
    sums: Array, uniform: Array, weights: Array,
) -> None:  # fmt: skip
    labels = len(indices)  # compiled in, which unrolls the loops over labels
    height, _, _, pitch = logs.shape
    # Each sweep runs two rows behind the last, so that the rows in hand stay in cache.
    for front in range(top % 2, height + 2 * len(coldness), 2):
        for sweep in range(max((front - height) // 2, 0), min(front // 2 + 1, len(coldness))):
            rate = splat(coldness[sweep] * LOG2_E)
            for colour in range(4):
                y, odd = front - 2 * sweep - colour // 2, (left + (colour + 1) // 2) % 2
                if not 0 <= y < height:
                    continue
                if coldness[sweep] < _GREEDY / 2:
                    key = mixed_bits(
                        np.uint32(mixed_bits(np.uint32(mixed_bits(seed) + sweep)) + top + y)
                    )
                    _fill_uniform(uniform, key, left + odd)
                else:
                    uniform[:] = 0.4  # ties break the same way for every seed
                count = (width + 1 - odd) // 2
                for x in range(0, count, LANES):
                    at = (2 * y + odd) * labels * pitch + x
                    site = (2 * y + 2 + odd) * pitch + 1 + x
                    total = _conditional(
                        logs, at, labels, state, site, offsets[odd], couplings, rate, weights
                    )
                    rest, drawn = load(uniform, x) * total, splat(0.0)
                    for a in range(labels - 1):
                        rest -= load(weights, a * LANES)
                        drawn += where(rest > 0.0, 1.0, 0.0)
                    store_first(state, site, drawn, count - x)
                    if sweep >= len(coldness) - counted:
                        for a in range(labels):
                            share = load(weights, a * LANES) / total
                            store(sums, at + a * pitch, load(sums, at + a * pitch) + share)
