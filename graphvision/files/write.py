"""Writing tensors in formats that other programs can open."""

import math
from dataclasses import replace
from enum import StrEnum
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphvision.errors import InputError
from graphvision.files.atomic import atomic, encoded
from graphvision.files.canvases import CANVASES, Layout, png_bytes
from graphvision.files.tables import table_csv
from graphvision.files.tensor_file import write_tensor
from graphvision.files.zarr_store import is_zarr
from graphvision.tensors.base import Region
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import Index, LazyArray, bands
from graphvision.tensors.maps import LabelMap, Map, Mask
from graphvision.tensors.table import Table
from graphvision.tensors.volumes import as_stack

_PNG_PIXELS = 2**26  # a PNG is encoded, and opened, whole


class Format(StrEnum):
    """How maps are written. `auto` is PNG for a mask of one plane, and otherwise TIFF."""

    AUTO = "auto"
    TIFF = "tiff"
    NPY = "npy"
    ZARR = "zarr"


def save(value: Any, path: str | PathLike[str], *, like: Image | None = None) -> None:
    """Write a tensor in the format that the path's suffix names. The write is atomic.

    Maps and images go to .tif, .npy or .zarr, a mask also to .png, and a table to .csv. Any
    tensor goes to .npz, which `read_tensor` reads back with its type and labels.

    Args:
        like: The image whose axes and pixel size the file takes.
    """
    path, value = Path(path), as_stack(value)
    suffix = path.suffix.lower().replace(".tiff", ".tif")
    shape = shape_of(value)
    allowed = sorted({".npz", *(suffix_for(value, shape, format) for format in Format)})
    if suffix not in allowed:
        raise InputError(f"{path}: save a {type(value).__name__} as {' or '.join(allowed)}")
    if path.is_dir() and not is_zarr(path):
        raise InputError(f"{path} is a folder")
    with atomic(path) as partial:
        write(value, partial, suffix, like)


def shape_of(value: object) -> tuple[int, ...]:
    """The stack's axes, height and width of a map or an image."""
    if isinstance(value, Image):
        return value.stack_shape + value.extent
    return tuple(value.values.shape) if isinstance(value, Map) else ()


def suffix_for(value: object, shape: tuple[int, ...], format: Format) -> str:
    if isinstance(value, Table | float | int | np.number):
        return ".csv"
    if not isinstance(value, Map | Image):
        return ".npz"
    if isinstance(value, Image) and value.is_colour and format is Format.NPY:
        return ".tif"  # an NPY could not say that its third axis from the end is colour
    if format is Format.AUTO and isinstance(value, Mask) and len(shape) == 2:
        return ".png" if math.prod(shape) <= _PNG_PIXELS else ".tif"
    return ".tif" if format in (Format.AUTO, Format.TIFF) else f".{format}"


def layout_of(shape: tuple[int, ...], like: Image | None) -> Layout:
    named = like.axes if like and like.stack_shape == shape[:-2] else ""
    layout = Layout(shape, f"{named}YX".rjust(len(shape), "Q"))
    if like and like.extent == shape[-2:]:
        return replace(layout, scale=like.scale)
    return layout


def write(value: Any, path: Path, suffix: str, like: Image | None) -> None:
    """Write straight to `path`, in the format of `suffix`. Pixels may be lazy."""
    if suffix == ".npz":
        write_tensor(value, path)
    elif suffix == ".csv":
        path.write_bytes(encoded(table_csv(as_table(value))))
    elif suffix == ".png":
        pixels = np.asarray(value.values, bool) * np.uint8(255)
        path.write_bytes(png_bytes(pixels, layout_of(pixels.shape, like)))
    elif isinstance(value, Image):
        _write_image(value, path, suffix, like or value)
    else:
        values, dtype = value.values, value.values.dtype
        if isinstance(value, LabelMap) and suffix == ".tif" and _fits_16_bits(values):
            dtype = np.dtype(np.uint16)  # Fiji has no wider integers
        canvas = CANVASES[suffix](path, layout_of(values.shape, like), dtype)
        for key, band in bands(values, values.ndim - 2):
            canvas[key] = band


def as_table(value: Table | float) -> Table:
    return value if isinstance(value, Table) else Table({"value": np.array([value])})


def _fits_16_bits(labels: Any) -> bool:
    return all(0 <= band.min() <= band.max() < 2**16 for _, band in bands(labels, labels.ndim - 2))


def _write_image(image: Image, path: Path, suffix: str, like: Image) -> None:
    """Unobserved pixels become NaN."""
    stack, extent, is_masked = image.stack_shape, image.extent, image.observed is not None
    dtype = np.result_type(image.channels.dtype, np.float32) if is_masked else image.channels.dtype

    def read(index: Index, rows: slice, columns: slice) -> Any:
        region = Region(rows.start, 0, rows.stop - rows.start, columns.stop, *extent)
        part = image.plane(index).crop(region)
        channels = part.floats(dtype.type) if is_masked else part.channels
        return channels if image.is_colour else channels[0]

    layout = layout_of(stack + extent, like)
    if image.is_colour:
        layout = replace(layout, shape=(*stack, 3, *extent), axes=f"{layout.axes[:-2]}SYX")
    canvas = CANVASES[suffix](path, layout, dtype)
    for key, band in bands(LazyArray(layout.shape, dtype, len(stack), read), len(stack)):
        canvas[key] = band
