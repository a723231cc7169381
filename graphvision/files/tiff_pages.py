"""The samples of a TIFF series, decoded a tile or a strip at a time."""

import math
import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.chunks import Chunked
from graphvision.files.raw import RawArray
from graphvision.tensors.base import Array
from graphvision.tensors.lazy import Index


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
        pages, key = list(series), series.keyframe
        _, _, height, width, samples = key.shaped
        strip = (1, min(key.rowsperstrip or height, height), width)
        segment = (key.tiledepth, key.tilelength, key.tilewidth) if key.is_tiled else strip
        limits.check(math.prod(segment), limits.PIXELS_IN_MEMORY, "pixels in one strip")
        chunk = (1, *segment, samples)
        grid = [math.ceil(size / step) for size, step in zip(key.shaped, chunk, strict=True)]
        _check_present(pages, math.prod(grid))
        if len(pages) * key.size != math.prod(self.shape):
            raise InputError("it is truncated: some of its planes are missing")
        key.init_decode()  # while the file is open
        # Page, layer of separate samples, depth, row, column, interleaved sample.
        shape, decode = (len(pages), *key.shaped), partial(_decode, pages, grid)
        self.stored = Chunked(shape, self.dtype, (1, *chunk), decode, revisited=(1, 4))

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        # The key's first sample, counted in the series, tells the page and the place in it.
        corner = [each if isinstance(each, int) else 0 for each in key]
        first = np.unravel_index(np.ravel_multi_index(corner, self.shape), self.stored.shape)
        place: list[Any] = list(map(int, first))
        place[3:5] = key[self.axes.index("Y")], key[self.axes.index("X")]
        if sum(isinstance(each, slice) for each in key) > 2:
            place[1 if self.stored.shape[1] > 1 else 5] = slice(None)
        return self.stored[tuple(place)]


def _decode(pages: Sequence[Any], grid: Sequence[int], place: Index) -> Array:
    page, index = pages[place[0]], int(np.ravel_multi_index(place[1:], grid))
    with Path(page.parent.filehandle.path).open("rb") as file:
        file.seek(page.dataoffsets[index])
        data = file.read(page.databytecounts[index])
    tables = {"jpegtables": page.jpegtables, "jpegheader": page.keyframe.jpegheader}
    return np.asarray(page.keyframe.decode(data, index, **tables)[0])[None, None]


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
