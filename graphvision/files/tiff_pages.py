"""The samples of a TIFF series, decoded a tile or a strip at a time."""

import itertools
import math
import struct
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.raw import RawArray
from graphvision.runtime.threads import parallel_map
from graphvision.tensors.base import Array

_DECODED_BYTES = 1 << 27  # kept, since neighbouring windows share tiles


def check_chain(tiff: Any) -> None:
    """tifffile stops at a broken link between pages, and reads what came before."""
    count = len(tiff.pages)
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    if not count or (
        len(link) == tiff.tiff.offsetsize
        and struct.unpack(tiff.tiff.offsetformat, link)[0] >= tiff.filehandle.size - 8
    ):
        raise InputError(f"it is truncated after {count} pages")
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    if promised > count and tiff.series[0].kind != "imagej":
        raise InputError(f"it is truncated: it should hold {promised} planes")


def samples_of(series: Any) -> Any:
    """What `Stored.samples` needs, once all of the series is known to be there."""
    if series.dataoffset is not None and series.keyframe.is_final:
        parent = series.keyframe.parent
        dtype = series.dtype.newbyteorder(parent.byteorder)
        raw = RawArray(Path(parent.filehandle.path), series.dataoffset, series.shape, dtype)
        raw.check_complete()
        return raw
    return Pages(series)


class Pages:
    """A series as an array that takes a number for each stack axis and slices for the rest."""

    def __init__(self, series: Any) -> None:
        self.shape, self.dtype, self.axes = series.shape, series.dtype, series.axes
        self.pages, self.key = list(series), series.keyframe
        self.key.init_decode()  # while the file is open
        samples = math.prod(self.key.chunks)
        limits.check(samples // self.key.shaped[-1], limits.PIXELS_IN_MEMORY, "pixels in one strip")
        _check_present(self.pages, math.prod(self.key.chunked))
        if len(self.pages) * self.key.size != math.prod(self.shape):
            raise InputError("it is truncated: some of its planes are missing")
        kept = max(_DECODED_BYTES // (samples * self.dtype.itemsize), 1)
        self.segment: Callable[[int, int], Array] = lru_cache(kept)(partial(_decode, self.pages))

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        # The key's first sample, counted in the series, tells the page and the place in it.
        corner = [each if isinstance(each, int) else 0 for each in key]
        page, rest = divmod(int(np.ravel_multi_index(corner, self.shape)), self.key.size)
        layer, depth, _, _, sample = map(int, np.unravel_index(rest, self.key.shaped))
        rows, columns = key[self.axes.index("Y")], key[self.axes.index("X")]
        sliced = [axis for axis, each in enumerate(key) if isinstance(each, slice)]
        if len(sliced) == 2:
            return self._window(page, layer, depth, rows, columns)[..., sample]
        if self.key.shaped[0] == 1:
            window = self._window(page, 0, depth, rows, columns)
            return window if sliced[-1] > self.axes.index("X") else np.moveaxis(window, -1, 0)
        layers = range(self.key.shaped[0])
        return np.stack([self._window(page, n, depth, rows, columns)[..., 0] for n in layers])

    def _window(self, page: int, layer: int, z: int, rows: slice, columns: slice) -> Array:
        """(rows, columns, interleaved samples) of one layer of a page."""
        key = self.key
        _, depth, height, width, samples = key.shaped
        deep, tall, wide = (
            (key.tiledepth, key.tilelength, key.tilewidth)
            if key.is_tiled
            else (1, min(key.rowsperstrip or height, height), width)
        )
        down, across = math.ceil(height / tall), math.ceil(width / wide)
        first = (layer * math.ceil(depth / deep) + z // deep) * down * across
        window = np.empty(
            (rows.stop - rows.start, columns.stop - columns.start, samples), key.dtype
        )

        def paste(place: tuple[int, int]) -> None:
            segment = self.segment(page, first + place[0] * across + place[1])[z % deep]
            top, left = place[0] * tall - rows.start, place[1] * wide - columns.start
            target = window[max(top, 0) : top + tall, max(left, 0) : left + wide]
            target[...] = segment[max(-top, 0) :, max(-left, 0) :][: len(target), : target.shape[1]]

        parallel_map(paste, itertools.product(_touched(rows, tall), _touched(columns, wide)))
        return window


def _touched(span: slice, step: int) -> range:
    return range(span.start // step, math.ceil(span.stop / step))


def _decode(pages: Sequence[Any], number: int, index: int) -> Array:
    page, handle = pages[number], pages[number].parent.filehandle
    with Path(handle.path).open("rb") as file:
        file.seek(page.dataoffsets[index])
        data = file.read(page.databytecounts[index])
    tables = {"jpegtables": page.jpegtables, "jpegheader": page.keyframe.jpegheader}
    return np.asarray(page.keyframe.decode(data, index, **tables)[0])


def _check_present(pages: Sequence[Any], segments: int) -> None:
    for number, page in enumerate(pages):
        if page is None:
            raise InputError(f"plane {number} is missing; it may be in a companion file")
        offsets, sizes = page.dataoffsets, page.databytecounts
        if min(len(offsets), len(sizes)) < segments or not (all(offsets) and all(sizes)):
            raise InputError(f"tiles of page {number} are missing")
        file = Path(page.parent.filehandle.path)
        if max(map(sum, zip(offsets, sizes, strict=False))) > file.stat().st_size:
            raise InputError(f"page {number} is truncated in {file.name}")
