"""A cache of decoded chunks. Neighbouring windows share chunks, and zarr keeps none."""

import itertools
import math
import mmap
from functools import lru_cache
from typing import Any

import numpy as np

from graphvision.files import limits
from graphvision.runtime.threads import parallel_map
from graphvision.tensors.base import Array
from graphvision.tensors.lazy import Index

_USUAL_BYTES, _MOST_BYTES = 1 << 27, 1 << 29  # of decoded chunks to keep
_MOST_CHUNKS = 4096  # a process may have only so many mappings
_SIDE = 512  # smaller chunks are read several at a time, as a call to zarr takes a millisecond


class Chunked:
    """A zarr array with these `axes`, read with a whole number or a slice for each."""

    def __init__(self, array: Any, axes: str) -> None:
        limits.check(math.prod(array.chunks), limits.PIXELS_IN_MEMORY, "samples in a chunk")
        self.shape, self.dtype = tuple(array.shape), np.dtype(array.dtype)
        self.chunk = chunk = list(array.chunks)
        y, x = map(axes.index, "YX")
        chunk[x] *= math.ceil(_SIDE / chunk[x])
        chunk[y] *= math.ceil(_SIDE**2 / chunk[x] / chunk[y])

        # Reading comes back to a row of chunks, or to a plane of them if they span planes.
        is_deep = any(step > 1 and a not in "YXS" for step, a in zip(chunk, axes, strict=True))
        cycle = math.prod(math.ceil(self.shape[a] / chunk[a]) for a in ([y, x] if is_deep else [x]))
        size = math.prod(chunk) * self.dtype.itemsize
        kept = max(_USUAL_BYTES // size, min(cycle, _MOST_BYTES // size), 1)

        @lru_cache(min(kept, _MOST_CHUNKS))
        def decoded(place: Index) -> Array:
            spans = (slice(n * step, (n + 1) * step) for n, step in zip(place, chunk, strict=True))
            return _off_heap(array[tuple(spans)])

        self.decoded = decoded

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
            window[tuple(target)] = self.decoded(place)[tuple(source)]

        steps = zip(spans, self.chunk, strict=True)
        touched = (range(span.start // step, math.ceil(span.stop / step)) for span, step in steps)
        parallel_map(paste, itertools.product(*touched))
        return window[tuple(0 if isinstance(each, int) else slice(None) for each in key)]


def _off_heap(chunk: Array) -> Array:
    """Copy a chunk to pages of its own. On the heap, it would pin the memory of freed tiles."""
    copy = np.ndarray(chunk.shape, chunk.dtype, mmap.mmap(-1, max(chunk.nbytes, 1)))
    copy[...] = chunk
    return copy
