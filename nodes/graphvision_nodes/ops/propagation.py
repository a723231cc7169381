"""Growing seeds along their cheapest paths, in any number of dimensions."""

import itertools

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel

_STRIDE = 48.0  # pixels by which the front advances at first
_CHUNK = 8  # pixels whose flags are tested as one word


def propagated(seeds: Array, cost: Array) -> Array:
    """Give each pixel the number of the seed with the cheapest path to it, or 0 if none has one.

    A step, also a diagonal one, costs its length times the mean `cost` of its two ends. No path
    crosses an infinite cost.
    """
    labels = np.pad(np.ascontiguousarray(seeds, np.int32), 1)
    costs = np.pad(np.ascontiguousarray(cost, np.float32), 1, constant_values=np.inf)
    offsets = np.array([o for o in itertools.product((-1, 0, 1), repeat=seeds.ndim) if any(o)])
    steps = tuple((offsets @ labels.strides // labels.itemsize).tolist())
    halves = tuple((np.linalg.norm(offsets, axis=1) / 2).tolist())
    is_new = np.append(labels > 0, np.zeros(-labels.size % _CHUNK, bool))
    _sweep(labels.ravel(), costs.ravel(), steps, halves, is_new, is_new.view(np.uint64))
    return np.ascontiguousarray(labels[(slice(1, -1),) * seeds.ndim])


@kernel
def _sweep(
    labels: Array, cost: Array, steps: tuple[int, ...], halves: tuple[float, ...], is_new: Array,
    chunks: Array,
) -> None:  # fmt: skip
    """Forwards and backwards in turn, each pixel with a new path offers it to its neighbours.

    The result is that of Dijkstra's method, whose heap is several times slower. Paths above a
    `limit` wait until the others are settled, so that a long one is not revised again and again.
    """
    cheapest, way, limit = np.where(labels > 0, 0.0, np.inf), 1, 0.0
    stride, visits = _STRIDE, 0
    while limit < np.inf:
        is_settled, following = True, np.inf
        for turn in range(len(chunks)):
            chunk = turn if way > 0 else len(chunks) - 1 - turn
            for place in range(_CHUNK if chunks[chunk] else 0):
                pixel = chunk * _CHUNK + (place if way > 0 else _CHUNK - 1 - place)
                if not is_new[pixel]:
                    continue
                spent, own, label = cheapest[pixel], cost[pixel], labels[pixel]
                if spent > limit:
                    following = min(following, spent + stride * own)
                    continue
                is_new[pixel], is_settled, visits = False, False, visits + 1
                for index in range(len(steps)):
                    beside = np.uint64(pixel + steps[index])
                    total = spent + halves[index] * (own + cost[beside])
                    # A tie goes to the lower number, so that the order makes no difference.
                    known = cheapest[beside]
                    if total <= known and (total < known or label < labels[beside]):
                        cheapest[beside], labels[beside], is_new[beside] = total, label, True
        way = -way
        if is_settled:  # each sweep reads all the flags, so a short front must advance further
            limit, stride, visits = following, stride * (2 if visits < len(chunks) else 1), 0
