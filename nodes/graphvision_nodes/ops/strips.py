"""Sharing the rows of a whole-image step among the run's threads."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from graphvision import Array, parallel_map

Value = TypeVar("Value")

_PIXELS = 1 << 18  # of a strip: it stays in the cache, and is worth waking a thread for


def by_strips(work: Callable[[slice], Value], rows: int, pixels: int) -> list[Value]:
    """Call `work` on consecutive ranges of the `rows`, which hold `pixels` in all."""
    if (count := min(pixels // _PIXELS, rows)) < 2:
        return [work(slice(0, rows))]
    return parallel_map(
        work, (slice(rows * i // count, rows * (i + 1) // count) for i in range(count))
    )


def looked_up(table: Array, labels: Array) -> Array:
    """`table[labels]`, where a label beyond the table gets the entry at that end."""
    result = np.empty(labels.shape, table.dtype)
    by_strips(
        lambda rows: table.take(labels[rows], out=result[rows], mode="clip"),
        len(labels),
        labels.size,
    )
    return result
