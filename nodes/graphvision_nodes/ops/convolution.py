"""Separable convolution, written row by row so that it vectorises."""

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import inlined, kernel


def convolved(padded: Array, weights: Array) -> Array:
    """A float32 plane filtered along both axes, less the margin that the weights need."""
    height, width = padded.shape
    result = np.zeros((height - len(weights) + 1, width - len(weights) + 1), np.float32)
    _convolve(padded, weights, result)
    return result


@inlined
def _add_scaled(total: Array, row: Array, weight: float) -> None:
    for x in range(len(total)):
        total[x] += weight * row[x]


@kernel
def _convolve(padded: Array, weights: Array, result: Array) -> None:
    row = np.empty(padded.shape[1], np.float32)
    for y in range(len(result)):
        row.fill(0)
        for tap in range(len(weights)):
            _add_scaled(row, padded[y + tap], weights[tap])
        for tap in range(len(weights)):
            _add_scaled(result[y], row[tap:], weights[tap])
