"""NPY files and Zarr stores, which are read in parts."""

import math
import os
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.chunks import Chunked
from graphvision.files.raw import RawArray
from graphvision.files.stored import Stored
from graphvision.tensors.image import array_axes
from graphvision.tensors.lazy import Index

_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")


def npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any], Literal["C", "F"]]:
    """Shape, dtype and order. The file is left at the first value."""
    formats = np.lib.format
    first = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
    shape, fortran, dtype = read(file)
    if dtype.hasobject:
        raise InputError("it holds pickled Python objects, which are never loaded")
    return shape, dtype, "F" if fortran else "C"


def open_npy(path: Path, max_pixels: int) -> Stored:
    with path.open("rb") as file:
        shape, dtype, order = npy_header(file)
        samples = RawArray(path.absolute(), file.tell(), shape, dtype, order)
    axes = array_axes(shape)
    check_pixels(shape, axes, max_pixels)
    samples.check_complete()
    return Stored(samples, axes)


def check_pixels(shape: tuple[int, ...], axes: str, limit: int) -> None:
    sizes = (size for size, letter in zip(shape, axes, strict=True) if letter != "S")
    limits.check(math.prod(sizes), limit, "pixels")


def is_zarr(path: Path) -> bool:
    return any(os.access(path / mark, os.F_OK) for mark in _ZARR_MARKS)


def import_zarr() -> Any:
    try:
        import zarr
    except ImportError:
        raise InputError("Zarr needs the package zarr: pip install 'zarr>=3'") from None
    return zarr


def open_zarr(path: Path, max_pixels: int) -> Stored:
    """An array, the only array of a group, or the finest level of an OME-Zarr image."""
    if not is_zarr(path):
        os.scandir(path).close()  # raises if it cannot be read
        raise InputError("it is a folder, and no Zarr store")
    zarr = import_zarr()
    array = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    about = array.attrs.asdict()
    names, scale, units = None, about.get("scale"), about.get("units")
    if scales := about.get("ome", about).get("multiscales"):
        finest, described = scales[0]["datasets"][0], scales[0].get("axes", "tczyx")
        array = array[finest["path"]]
        described = [axis if isinstance(axis, dict) else {"name": axis} for axis in described]
        names, units = [axis["name"] for axis in described], [a.get("unit") for a in described]
        scale = finest.get("coordinateTransformations", [{}])[0].get("scale")
    elif isinstance(array, zarr.Group):
        members = sorted(array.keys())
        if len(members) != 1 or not isinstance(array[members[0]], zarr.Array):
            raise InputError(f"it is a group; add one of its members to the path: {members}")
        array = array[members[0]]
    names = names or getattr(array.metadata, "dimension_names", None)
    axes = _letters(names or array.attrs.get("_ARRAY_DIMENSIONS", ())) or array_axes(array.shape)
    check_pixels(array.shape, axes, max_pixels)
    limits.check(math.prod(array.chunks), limits.PIXELS_IN_MEMORY, "samples in a chunk")
    array = _chunked(array, axes)
    if not (isinstance(scale, list) and isinstance(units, list) and units[axes.index("X")]):
        return Stored(array, axes)
    steps, unit = dict(zip(axes, scale, strict=True)), units[axes.index("X")]
    z_step = steps["Z"] if "Z" in axes and units[axes.index("Z")] == unit else None
    return Stored(array, axes, pixel_size=(steps["Y"], steps["X"]), unit=unit, z_step=z_step)


def _chunked(array: Any, axes: str) -> Chunked:
    """Small chunks are read several at a time, as each call to zarr costs about a millisecond."""
    pairs = list(zip(array.chunks, axes, strict=True))
    chunk = tuple(
        step * math.ceil(512 / step) if letter in "YX" else step for step, letter in pairs
    )

    def decode(place: Index) -> Any:
        return array[tuple(slice(n * s, (n + 1) * s) for n, s in zip(place, chunk, strict=True))]

    is_deep = any(step > 1 and letter not in "YXS" for step, letter in pairs)
    revisited = list(map(axes.index, "YX" if is_deep else "X"))
    return Chunked(array.shape, np.dtype(array.dtype), chunk, decode, revisited)


def _letters(names: Any) -> str:
    """Named axes as letters, or nothing unless they say where the rows and columns are."""
    known = {"channel": "C", "time": "T", "rgb": "S"} | {n: n.upper() for n in "tczyx"}
    axes = "".join(known.get(str(name).lower(), "Q") for name in names)
    return axes if axes.count("Y") == axes.count("X") == 1 else ""
