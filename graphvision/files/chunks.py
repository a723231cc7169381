"""Compressed arrays, decoded a chunk at a time."""

import itertools
import math
import mmap
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any

import numpy as np

from graphvision.runtime.threads import parallel_map
from graphvision.tensors.base import Array
from graphvision.tensors.lazy import Index

_USUAL_BYTES, _MOST_BYTES = 1 << 27, 1 << 29  # of decoded chunks, which the next window may share
_MOST_CHUNKS = 4096  # a process may have only so many mappings


def _off_heap(chunk: Array) -> Array:
    """A copy in pages of its own. Kept on the heap, chunks pin the freed tiles between them."""
    copy = np.ndarray(chunk.shape, chunk.dtype, mmap.mmap(-1, max(chunk.nbytes, 1)))
    copy[...] = chunk
    return copy


class Chunked:
    """An array that takes a whole number or a slice for each axis.

    Args:
        decode: Gives the chunk at a place in the grid of chunks.
        revisited: The axes along which reading runs through all chunks and then returns to them.
    """

    def __init__(
        self,
        shape: Index,
        dtype: np.dtype[Any],
        chunk: Index,
        decode: Callable[[Index], Array],
        revisited: Collection[int],
    ) -> None:
        self.shape, self.dtype, self.chunk = shape, dtype, chunk
        size = max(math.prod(chunk) * dtype.itemsize, 1)
        cycle = math.prod(math.ceil(shape[axis] / chunk[axis]) for axis in revisited)
        kept = max(_USUAL_BYTES // size, min(cycle, _MOST_BYTES // size), 1)
        self.decode = lru_cache(min(kept, _MOST_CHUNKS))(lambda place: _off_heap(decode(place)))

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        spans = [
            range(each, each + 1) if isinstance(each, int) else range(size)[each]
            for each, size in zip(key, self.shape, strict=True)
        ]
        window = np.empty(tuple(map(len, spans)), self.dtype)

        def paste(place: Index) -> None:
            source, target = [], []
            for span, number, step in zip(spans, place, self.chunk, strict=True):
                low, high = max(span.start, number * step), min(span.stop, (number + 1) * step)
                source.append(slice(low - number * step, high - number * step))
                target.append(slice(low - span.start, high - span.start))
            window[tuple(target)] = self.decode(place)[tuple(source)]

        steps = zip(spans, self.chunk, strict=True)
        touched = (range(span.start // step, math.ceil(span.stop / step)) for span, step in steps)
        parallel_map(paste, itertools.product(*touched))
        return window[tuple(0 if isinstance(each, int) else slice(None) for each in key)]
