"""Taking label ratios to logarithms and back."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops import simd
from graphvision_nodes.ops.compiling import kernel
from graphvision_nodes.ops.simd import LANES, load_first, maximum, store_first

_SMALLEST = 2.0**-100


@kernel
def add_logs(relative: Array, power: float, logs: Array) -> None:
    """Both are flat."""
    for at in range(0, logs.size, LANES):
        left = logs.size - at
        term = simd.log(maximum(load_first(relative, at, left), _SMALLEST)) * power
        store_first(logs, at, load_first(logs, at, left) + term, left)


def exponentiate(logs: Array) -> Array:
    """Make (labels, ...) ratios to each pixel's likeliest label, in place. Returns that one's."""
    greatest = np.empty(logs.shape[1:], np.float32)
    _exponentiate(logs.reshape(len(logs), -1), greatest.ravel())
    return greatest


@kernel
def _exponentiate(logs: Array, greatest: Array) -> None:
    labels, size = logs.shape
    for at in range(0, size, LANES):
        best = simd.splat(-1e38)
        for label in range(labels):
            best = maximum(load_first(logs, label * size + at, size - at), best)
        store_first(greatest, at, best, size - at)
        for label in range(labels):
            lag = maximum(load_first(logs, label * size + at, size - at) - best, -60.0)
            store_first(logs, label * size + at, simd.exp(lag), size - at)
