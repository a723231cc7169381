"""Converting a volume between its two forms.

Users, files and results hold it as a stack of planes, (..., Z, ..., H, W). A run holds it as a
raster with `dims` 3, whose arrays end in (depth, height, width). Changing form copies no pixels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from graphvision.tensors.base import Array, Raster, Stack
from graphvision.tensors.channels import Channels
from graphvision.tensors.evidence import Evidence, Posterior, Prior
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import Index
from graphvision.tensors.maps import Map


def stack_shape(value: object) -> Index:
    """The leading axes of a stack, or of the results for one."""
    match value:
        case Image():
            return value.stack_shape
        case Map(values=array):
            return tuple(array.shape[: -value.dims])
        case Channels():
            return tuple(value.values.shape[: -value.dims - 1])
        case Evidence():
            return tuple(value.relative.shape[: -value.dims - 1])
        case Posterior() | Prior():
            return tuple(value.probabilities.shape[: -value.dims - 1])
        case Stack():
            return value.shape
    return ()


def is_volume(value: object) -> bool:
    return isinstance(value, Raster) and value.dims == 3


@dataclass(frozen=True, eq=False)
class VolumeView:
    """A stack of planes on disk, seen as (*other stack axes, ..., D, H, W).

    Attributes:
        planes: It has `stacked` leading axes, of which number `axis` is z.
        chosen: An index into the other stack axes, which are then no longer seen.
    """

    planes: Any
    stacked: int
    axis: int
    chosen: Index = ()

    @property
    def shape(self) -> Index:
        *others, height, width = self.planes.shape
        depth = others.pop(self.axis)
        return (*others[len(self.chosen) :], depth, height, width)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.planes.dtype
        return dtype

    def _keys(self, key: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """The key in `planes` of each plane that `[*index, ..., *spans]` selects in one volume."""
        at = key.index(...)
        index, spans = (*self.chosen, *key[:at]), (*[slice(None)] * 3, *key[at + 1 :])[-3:]
        along, rows, columns = (range(n)[s] for n, s in zip(self.shape[-3:], spans, strict=True))
        window = ..., slice(rows.start, rows.stop), slice(columns.start, columns.stop)
        return [(*index[: self.axis], z, *index[self.axis :], *window) for z in along]

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        if ... not in key:
            return replace(self, chosen=(*self.chosen, *key))
        if len(self.chosen) + key.index(...) < self.stacked - 1:
            return np.stack([self[(number,)][key] for number in range(self.shape[0])])
        return np.stack([self.planes[each] for each in self._keys(key)], -3)

    def __setitem__(self, key: tuple[Any, ...], values: Array) -> None:
        for each, plane in zip(self._keys(key), np.moveaxis(values, -3, 0), strict=True):
            self.planes[each] = plane

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[(...,)], dtype)


def as_volume(stack: Raster, shape: Index, axis: int) -> Raster:
    """View a stack as a volume. Its leading axes have `shape`, and `axis` is the depth."""

    def turned(array: Any) -> Any:
        if array.ndim == 2:  # one mask for all planes
            array = np.broadcast_to(array, (*shape, *array.shape))
        if hasattr(array, "__array_function__"):  # NumPy's and dask's
            return np.moveaxis(array, axis, -3)
        return VolumeView(array, len(shape), axis)

    volume = stack.map_pixels(turned).with_dims(3)
    if isinstance(volume, Image):
        return replace(volume, axes=volume.axes[:axis] + volume.axes[axis + 1 :])
    return volume


def as_stack(value: Any, axis: int | None = None) -> Any:
    """A volume as a stack of planes; any other value as it is.

    Args:
        axis: Where z goes among the stack's axes; last unless stated.
    """
    if not is_volume(value):
        return value
    stacked = len(stack_shape(value))
    place = stacked if axis is None else axis

    def turned(array: Any) -> Any:
        if isinstance(array, VolumeView) and (array.axis, array.chosen) == (place, ()):
            return array.planes
        return np.moveaxis(np.asarray(array), -3, place)

    stack = value.map_pixels(turned).with_dims(2)
    if isinstance(stack, Image):
        axes = stack.axes.rjust(stacked, "Q")
        return replace(stack, axes=f"{axes[:place]}Z{axes[place:]}")
    return stack


def plane_at(value: Any, z: int) -> Any:
    """One plane of a volume; any other value as it is."""
    if not is_volume(value):
        return value
    return value.map_pixels(lambda array: array[..., z, :, :]).with_dims(2)


def join_planes(planes: Sequence[Raster]) -> Raster:
    """The volume that has these planes."""
    arrays = zip(*(plane.pixel_arrays() for plane in planes), strict=True)
    return planes[0].map_pixels(lambda _: np.stack(next(arrays), -3)).with_dims(3)


def as_tall_plane(value: Any) -> Any:
    """A volume's planes one below the other; any other value as it is."""
    if not is_volume(value):
        return value
    return value.map_pixels(lambda a: a.reshape(*a.shape[:-3], -1, a.shape[-1])).with_dims(2)


def from_tall_plane(plane: Raster, extent: Index) -> Raster:
    return plane.map_pixels(lambda a: a.reshape(*a.shape[:-2], *extent)).with_dims(3)
