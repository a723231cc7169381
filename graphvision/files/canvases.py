"""Files for maps: PNG, and TIFF, NPY and Zarr that are made empty and filled in parts."""

import io
import math
import struct
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.files.arrays import import_zarr
from graphvision.files.raw import RawArray
from graphvision.tensors.base import Array

_IMAGEJ_AXES = "TZCYX"
_CLASSIC_TIFF_BYTES = 2**32 - 2**25
_SMALL_TIFF_BYTES = 1 << 20
_METRES = {"nm": 1e-9, "um": 1e-6, "micron": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1, "inch": 0.0254}
_METRES |= {"nanometer": 1e-9, "micrometer": 1e-6, "microns": 1e-6, "millimeter": 1e-3}


@dataclass(frozen=True)
class Layout:
    """The shape of an array to write, and what its axes mean."""

    shape: tuple[int, ...]
    axes: str
    pixel_size: tuple[float, float] | None = None
    unit: str | None = None
    z_step: float | None = None

    @property
    def ascii_unit(self) -> str:
        return (self.unit or "").replace("µ", "u").replace("μ", "u")

    def pixels_per(self, metres: float) -> tuple[float, float] | None:
        """Across and down, if the unit is a known length."""
        if not self.pixel_size or self.ascii_unit not in _METRES:
            return None
        down, across = (metres / (size * _METRES[self.ascii_unit]) for size in self.pixel_size)
        return (across, down) if max(across, down) < 2**31 else None


def png_bytes(pixels: Array, layout: Layout) -> bytes:
    """8-bit grey or RGB. On masks and overlays libpng takes twice as long, for larger files."""
    from imagecodecs import deflate_encode

    height, width = pixels.shape[:2]
    rows = np.zeros((height, 1 + pixels[0].size), np.uint8)  # each starts with its filter: none
    rows[:, 1:] = pixels.reshape(height, -1)
    chunks = [b"IHDR" + struct.pack(">IIBB3x", width, height, 8, 2 * (pixels.ndim == 3))]
    if density := layout.pixels_per(1):
        chunks.append(b"pHYs" + struct.pack(">IIB", *map(round, density), 1))
    chunks += [b"IDAT" + deflate_encode(rows, level=1), b"IEND"]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"".join([b"\x89PNG\r\n\x1a\n", *framed])


def create_tiff(path: Path, layout: Layout, dtype: np.dtype[Any]) -> RawArray:
    """Masks are bytes of 0 and 255."""
    empty = RawArray(path, 0, layout.shape, dtype, true=255)
    if empty.nbytes > _SMALL_TIFF_BYTES:
        return replace(empty, offset=_write_empty_tiff(path, layout, dtype))
    before, after = _around_pixels(layout, dtype)
    with path.open("wb") as file:
        file.write(before)
        file.seek(len(before) + empty.nbytes)
        file.write(after)  # the run writes every pixel between
    return replace(empty, offset=len(before))


@lru_cache(32)
def _around_pixels(layout: Layout, dtype: np.dtype[Any]) -> tuple[bytes, bytes]:
    """A batch's files share their tags, which take longer to make than few pixels to write."""
    offset = _write_empty_tiff(file := io.BytesIO(), layout, dtype)
    content = file.getvalue()
    return content[:offset], content[offset + math.prod(layout.shape) * dtype.itemsize :]


def _write_empty_tiff(file: Path | io.BytesIO, layout: Layout, dtype: np.dtype[Any]) -> int:
    """Where its pixels start. It is of ImageJ's own kind wherever that can hold them."""
    import tifffile

    stored = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    is_big = math.prod(layout.shape) * dtype.itemsize > _CLASSIC_TIFF_BYTES
    is_colour = "S" in layout.axes
    in_order = layout.axes == "".join(letter for letter in _IMAGEJ_AXES if letter in layout.axes)
    is_imagej = in_order and stored.char in "BHf" and not is_big
    metadata: dict[str, Any] = {"axes": layout.axes}
    tags: dict[str, Any] = {}
    if layout.pixel_size and layout.unit:
        metadata |= {"spacing": layout.z_step} if layout.z_step else {}
        if is_imagej:
            metadata["unit"] = layout.ascii_unit.encode("unicode_escape").decode()
            tags = {"resolution": [1 / size for size in layout.pixel_size[::-1]]}
        else:
            metadata |= {"unit": layout.unit, "pixel_size": layout.pixel_size}
            if density := layout.pixels_per(0.01):
                tags = {"resolution": density, "resolutionunit": "centimeter"}
    place: Any = tifffile.imwrite(
        file,
        shape=layout.shape,
        dtype=stored,
        imagej=is_imagej,
        bigtiff=is_big,
        photometric="rgb" if is_colour else "minisblack",
        planarconfig="separate" if is_colour else None,
        metadata=metadata,
        returnoffset=True,
        **tags,
    )
    return int(place[0])


def create_npy(path: Path, layout: Layout, dtype: np.dtype[Any]) -> RawArray:
    with path.open("wb") as file:
        about = {"descr": dtype.str, "fortran_order": False, "shape": layout.shape}
        np.lib.format.write_array_header_1_0(file, about)
        array = RawArray(path, file.tell(), layout.shape, dtype)
        file.truncate(array.offset + array.nbytes)
    return array


def create_zarr(path: Path, layout: Layout, dtype: np.dtype[Any]) -> Any:
    attributes = {}
    if layout.pixel_size:
        steps = {"Z": layout.z_step, "Y": layout.pixel_size[0], "X": layout.pixel_size[1]}
        attributes = {
            "scale": [steps.get(letter) or 1 for letter in layout.axes],
            "units": [layout.unit if steps.get(letter) else None for letter in layout.axes],
        }
    *stack, height, width = layout.shape
    zarr = import_zarr()
    return zarr.create_array(
        zarr.storage.LocalStore(path),
        shape=layout.shape,
        dtype=dtype,
        chunks=(*[1] * len(stack), min(height, 512), min(width, 1024)),
        dimension_names=list(layout.axes.lower()),
        attributes=attributes,
    )


CANVASES = {".tif": create_tiff, ".npy": create_npy, ".zarr": create_zarr}
