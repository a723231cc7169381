"""Propagation and sampling in a volume, where each voxel also has a neighbour above and below.

They follow `_propagation` and `_sampling`, whose layouts serve only planes.
"""

import numpy as np

from graphvision import Array, Region
from graphvision_nodes.fields._propagation import DAMPING
from graphvision_nodes.fields._sampling import mixed_bits
from graphvision_nodes.ops.compiling import kernel


def beliefs(local: Array, steps: Array, compatibilities: Array, sweeps: int) -> Array:
    """Marginals (labels, D, H, W), from each voxel's posterior without the field."""
    extent = local.shape[1:]
    having = [
        (..., *(slice(max(-d, 0), n - max(d, 0)) for d, n in zip(step, extent, strict=True)))
        for step in steps
    ]
    heard = np.ones((len(steps), *local.shape), np.float32)  # from neighbour k, whose k ^ 1 this is
    for sweep in range(sweeps):
        belief, kept = local * heard.prod(0), np.float32(DAMPING if sweep else 0)
        for pair in zip(range(0, len(steps), 2), range(1, len(steps), 2), strict=True):
            cavities = [belief[having[k]] / heard[k][having[k]] for k in pair]
            for k, cavity in zip(pair, cavities, strict=True):
                cavity /= cavity.sum(0)
                message = sum(map(np.multiply.outer, compatibilities[k], cavity))
                target = heard[k ^ 1][having[k ^ 1]]
                target[...] = (1 - kept) * message + kept * target
    belief = local * heard.prod(0)
    return np.asarray(belief / belief.sum(0))


def sample(
    local: Array, steps: Array, compatibilities: Array, temperatures: Array, counted: int,
    seed: int, tile: Region,
) -> tuple[Array, Array]:  # fmt: skip
    """The last labelling, and the mean conditional probabilities over the last `counted` sweeps."""
    logs = np.ascontiguousarray(np.moveaxis(np.log(local.clip(1e-37)), 0, -1))
    state, sums = (
        np.pad(local.argmax(0).astype(np.int32), 1, constant_values=-1),
        np.zeros_like(logs),
    )
    couplings = np.log(compatibilities)
    _sweep(logs, steps, couplings, temperatures, counted, seed, tile.start, state, sums)
    means = np.ascontiguousarray(np.moveaxis(sums, -1, 0)) / max(counted, 1)
    return state[1:-1, 1:-1, 1:-1].copy(), means


@kernel
def _sweep(
    logs: Array, steps: Array, couplings: Array, temperatures: Array, counted: int, seed: int,
    start: tuple[int, ...], state: Array, sums: Array,
) -> None:  # fmt: skip
    """The four colours are the parities of z + y and of x, so news travels two voxels a sweep."""
    depth, height, width, labels = logs.shape
    weights = np.empty(labels)
    for turn in range(4 * len(temperatures)):
        sweep, colour = divmod(turn, 4)
        coldness = 1 / max(temperatures[sweep], 1e-12)
        for z, y in np.ndindex(depth, height):
            if (start[0] + z + start[1] + y) % 2 != colour // 2:
                continue
            key = np.uint32(seed)
            for place in (sweep, start[0] + z, start[1] + y):
                key = mixed_bits(np.uint32(mixed_bits(key) + place))
            for x in range((start[2] + (colour + 1) // 2) % 2, width, 2):
                for a in range(labels):
                    weights[a] = logs[z, y, x, a]
                for k in range(len(steps)):
                    b = state[z + 1 + steps[k, 0], y + 1 + steps[k, 1], x + 1 + steps[k, 2]]
                    for a in range(labels if b >= 0 else 0):
                        weights[a] += couplings[k, a, b]
                best = weights.max()
                for a in range(labels):
                    weights[a] = np.exp((weights[a] - best) * coldness)
                bits = mixed_bits(np.uint32(key ^ np.uint32((start[2] + x) * 0x9E3779B1)))
                uniform = (bits + 0.5) / 2.0**32 if temperatures[sweep] else 0.4
                total = weights.sum()
                rest, drawn = uniform * total - weights[0], 0
                while rest > 0 and drawn < labels - 1:
                    drawn += 1
                    rest -= weights[drawn]
                state[z + 1, y + 1, x + 1] = drawn
                for a in range(labels if sweep >= len(temperatures) - counted else 0):
                    sums[z, y, x, a] += weights[a] / total
