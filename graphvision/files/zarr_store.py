"""Reading and writing Zarr arrays and OME-Zarr images."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.chunks import Chunked
from graphvision.files.stored import Stored
from graphvision.tensors.base import Array
from graphvision.tensors.image import array_axes
from graphvision.tensors.units import LONG_NAMES, Scale

_MARKS = ("zarr.json", ".zarray", ".zgroup")
_LETTERS = {"channel": "C", "time": "T", "rgb": "S"} | {name: name.upper() for name in "tczyx"}
_OME_AXES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}  # in order
_OWN_AXES = "graphvision_axes"  # keeps colour and unnamed axes, which OME-Zarr has no word for


def is_zarr(path: Path) -> bool:
    return any(os.access(path / mark, os.F_OK) for mark in _MARKS)


def open_zarr(path: Path, max_pixels: int) -> Stored:
    """An array, the only array of a group, or the finest level of an OME-Zarr image."""
    if not is_zarr(path):
        os.scandir(path).close()  # raises if it cannot be read
        raise InputError("it is a folder, and no Zarr store")
    import zarr

    array: Any = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    about = array.attrs.asdict()
    axes, steps, units = "", about.get("scale"), about.get("units")
    if multiscales := about.get("ome", about).get("multiscales"):
        image, finest = multiscales[0], multiscales[0]["datasets"][0]
        array = array[finest["path"]]
        described = [a if isinstance(a, dict) else {"name": a} for a in image.get("axes", "tczyx")]
        names = [a["type"] if a.get("type") in _LETTERS else a["name"] for a in described]
        axes, units = about.get(_OWN_AXES) or _letters(names), [a.get("unit") for a in described]
        changes = [c for part in (finest, image) for c in part.get("coordinateTransformations", [])]
        factors = [change["scale"] for change in changes if "scale" in change]
        steps = list(map(math.prod, zip(*factors, strict=True)))
    elif isinstance(array, zarr.Group):
        members = sorted(array.keys())
        if len(members) != 1 or not isinstance(array[members[0]], zarr.Array):
            raise InputError(f"it is a group; add one of its members to the path: {members}")
        array = array[members[0]]
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    axes = axes or _letters(names or ()) or array_axes(array.shape)
    limits.check_pixels(array.shape, axes, max_pixels)
    scale = Scale()
    if isinstance(steps, list) and isinstance(units, list):
        scale = Scale.of(dict(zip(axes, zip(steps, units, strict=False), strict=False)))
    return Stored(Chunked(array, axes), axes, scale=scale)


def _letters(names: Any) -> str:
    """Named axes as letters, or nothing unless they say where the rows and columns are."""
    axes = "".join(_LETTERS.get(str(name).lower(), "Q") for name in names)
    return axes if axes.count("Y") == axes.count("X") == 1 else ""


def create_zarr(
    path: Path, shape: tuple[int, ...], axes: str, scale: Scale, dtype: np.dtype[Any]
) -> Any:
    """Make an empty OME-Zarr 0.5 image, or a plain array if it has no metadata or too many axes."""
    import zarr

    store = zarr.storage.LocalStore(path)
    chunks = (*[1] * (len(shape) - 2), min(shape[-2], 512), min(shape[-1], 1024))
    steps = [scale.steps.get(letter, (1.0, None)) for letter in axes]
    roles = _ome_roles(axes)
    if not roles or not (scale.steps or set(axes) - set("QYX")):
        attributes: Any = {"scale": [s for s, _ in steps], "units": [unit for _, unit in steps]}
        return zarr.create_array(
            store,
            shape=shape,
            dtype=dtype,
            chunks=chunks,
            dimension_names=["rgb" if letter == "S" else letter.lower() for letter in axes],
            attributes=attributes if scale.steps else None,
        )
    order = [roles.index(role) for role in _OME_AXES if role in roles]
    described = [{"name": roles[axis].lower(), "type": _OME_AXES[roles[axis]]} for axis in order]
    for axis, entry in zip(order, described, strict=True):
        if unit := steps[axis][1]:
            entry["unit"] = LONG_NAMES.get(unit, (unit,))[0]
    change = {"type": "scale", "scale": [steps[axis][0] for axis in order]}
    image = {"axes": described, "datasets": [{"path": "0", "coordinateTransformations": [change]}]}
    attributes = {"ome": {"version": "0.5", "multiscales": [image]}}
    attributes[_OWN_AXES] = "".join(axes[axis] for axis in order)
    array = zarr.create_group(store, attributes=attributes).create_array(
        "0",
        shape=tuple(shape[axis] for axis in order),
        dtype=dtype,
        chunks=chunks,
        dimension_names=[entry["name"] for entry in described],
    )
    return array if order == sorted(order) else _Reordered(array, order)


def _ome_roles(axes: str) -> str:
    """The axis of OME-Zarr that each axis becomes, or nothing if they are too many.

    Colour becomes the channel axis. Unnamed axes take the places that are free, z first.
    """
    named = axes.replace("S", "C")
    others = [letter for letter in named if letter not in _OME_AXES]
    free = [role for role in "ZTC" if role not in named][: len(others)]
    if len(free) < len(others) or named.count("C") > 1:
        return ""
    places = (role for role in _OME_AXES if role in free)
    return "".join(letter if letter in _OME_AXES else next(places) for letter in named)


class _Reordered:
    """An array with the axes of a result, whose axis `order[n]` is axis n of the store."""

    def __init__(self, array: Any, order: list[int]) -> None:
        self.array, self.order = array, order
        self.shape = tuple(array.shape[order.index(axis)] for axis in range(len(order)))
        self.dtype, self.ndim = array.dtype, len(order)

    def _place(self, key: tuple[Any, ...]) -> tuple[tuple[Any, ...], Array]:
        """The key in the store's order, and how the axes that it leaves are permuted there."""
        at = key.index(...) if ... in key else len(key)
        before, after = key[:at], key[at + 1 :]
        full = (*before, *[slice(None)] * (self.ndim - len(before) - len(after)), *after)
        left = [axis for axis in self.order if isinstance(full[axis], slice)]
        return tuple(full[axis] for axis in self.order), np.argsort(left)

    def __getitem__(self, key: tuple[Any, ...]) -> Array:
        stored, back = self._place(key)
        return np.transpose(self.array[stored], back)

    def __setitem__(self, key: tuple[Any, ...], values: Array) -> None:
        stored, back = self._place(key)
        self.array[stored] = values.transpose(np.argsort(back))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[(...,)], dtype)
