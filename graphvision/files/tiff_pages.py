"""The samples of a TIFF series, once all of them are known to be in the file."""

import math
import struct
from pathlib import Path
from typing import Any

from tifffile import COMPRESSION

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.chunks import Chunked
from graphvision.files.pictures import check_jpeg
from graphvision.files.raw import RawArray

NO_DATA_TAG = 42113
_DECODED_AT_ONCE = 1 << 22  # samples


def check_chain(tiff: Any) -> None:
    """Refuse a broken link between pages, at which tifffile would stop without an error."""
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


def samples_of(series: Any, total: int) -> Any:
    """The series as `Stored.samples`. `total` counts the samples of all series that are opened."""
    key = series.keyframe
    if series.dataoffset is not None and key.is_final:
        dtype = series.dtype.newbyteorder(key.parent.byteorder)
        raw = RawArray(Path(key.parent.filehandle.path), series.dataoffset, series.shape, dtype)
        raw.check_complete()
        return raw
    limits.check(math.prod(key.chunks), limits.PIXELS_IN_MEMORY, "samples in one strip")
    _check_present(series)
    if total <= _DECODED_AT_ONCE:
        if key.compression == COMPRESSION.JPEG and not key.jpegheader:
            _check_jpeg_tiles(series)
        return series.asarray(maxworkers=1).reshape(series.shape)
    import zarr

    key.init_decode()  # while the file is open
    return Chunked(zarr.open(series.aszarr(level=0), mode="r"), series.axes)


def _check_present(series: Any) -> None:
    """Refuse missing pages and tiles, which tifffile would fill with zeros."""
    key = series.keyframe
    may_be_sparse = NO_DATA_TAG in key.tags  # GDAL leaves out tiles that hold no data
    for number, page in enumerate(series):
        if page is None:
            raise InputError(f"plane {number} is missing; it may be in a companion file")
        offsets, sizes = page.dataoffsets, page.databytecounts
        is_listed = min(len(offsets), len(sizes)) >= math.prod(key.chunked)
        if not (is_listed and (may_be_sparse or (all(offsets) and all(sizes)))):
            raise InputError(f"tiles of page {number} are missing")
        file = Path(page.parent.filehandle.path)
        if max(map(sum, zip(offsets, sizes, strict=False))) > file.stat().st_size:
            raise InputError(f"page {number} is truncated in {file.name}")
    if len(series) * key.size != series.size:
        raise InputError("it is truncated: some of its planes are missing")


def _check_jpeg_tiles(series: Any) -> None:
    for page in series:
        # Shared tables are a JPEG of their own, whose end marker gives way to the tile.
        start = page.jpegtables[:-2] if page.jpegtables else b"\xff\xd8"
        with Path(page.parent.filehandle.path).open("rb") as file:
            for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True):
                file.seek(offset)
                check_jpeg(start + file.read(size)[2:])
