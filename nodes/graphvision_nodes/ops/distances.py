"""Distances within labelled regions, in any number of dimensions."""

from collections.abc import Sequence

import numpy as np

from graphvision import Array
from graphvision_nodes.ops.compiling import kernel


def depths(labels: Array, spacing: Sequence[float] | None = None) -> Array:
    """Each labelled pixel's distance from the nearest with another label; 0 for label 0.

    The frame is no border. SciPy's distance transform cannot tell touching regions apart.
    """
    steps = spacing or [1.0] * labels.ndim
    farthest = np.square(np.multiply(labels.shape, steps)).sum()
    labels = np.ascontiguousarray(labels, np.int32)
    squares = np.where(labels != 0, np.float32(farthest), np.float32(0))
    for axis, step in enumerate(steps):
        lines = (int(np.prod(labels.shape[:axis])), labels.shape[axis], -1)
        _lower_envelopes(labels.reshape(lines), squares.reshape(lines), float(step))
    return np.sqrt(squares, out=squares)


@kernel
def _lower_envelopes(labels: Array, squares: Array, step: float) -> None:
    """Felzenszwalb and Huttenlocher's pass along the middle axis, for each run of one label."""
    length = labels.shape[1]
    site, base, since = np.empty(length), np.empty(length), np.empty(length)
    for outer in range(labels.shape[0]):
        for inner in range(labels.shape[2]):
            line, square, start = labels[outer, :, inner], squares[outer, :, inner], 0
            for stop in range(1, length + 1):
                if stop < length and line[stop] == line[start]:
                    continue
                count = 0
                for i in range(max(start - 1, 0), min(stop + 1, length) if line[start] else 0):
                    x, crossing = i * step, -np.inf
                    lifted = x * x + (square[i] if start <= i < stop else 0.0)
                    while count:
                        crossing = (lifted - base[count - 1]) / (2 * (x - site[count - 1]))
                        if crossing > since[count - 1]:
                            break
                        count -= 1
                    site[count], base[count], since[count] = x, lifted, crossing
                    count += 1
                for i in range(stop - 1, start - 1 if count else stop, -1):
                    x = i * step
                    while since[count - 1] > x:
                        count -= 1
                    square[i] = base[count - 1] + x * (x - 2 * site[count - 1])
                start = stop
