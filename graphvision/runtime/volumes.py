"""Which axis of a pipeline's inputs is depth, and where its large volumes are written."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from graphvision.errors import InputError
from graphvision.graph import Ref
from graphvision.runtime.options import Allocate
from graphvision.tensors.base import Raster
from graphvision.tensors.image import Image
from graphvision.tensors.lazy import Index
from graphvision.tensors.volumes import as_volume, is_volume, stack_shape

Key = TypeVar("Key")

_MEANINGS = {"T": "time", "C": "channels"}


def depth_axis(dims: Collection[int], inputs: Mapping[Any, Any]) -> int | None:
    """The axis of the first stack that is z, if a pipeline with these `dims` takes it as a volume.

    It is the axis named Z. For a pipeline that takes only volumes, the last unnamed one will do.
    """
    rasters = [value for value in inputs.values() if isinstance(value, Raster) and value.extent]
    if 3 not in dims or not rasters or any(map(is_volume, rasters)):
        return None
    first = next(filter(stack_shape, rasters), rasters[0])
    shape = stack_shape(first)
    letters = (first.axes if isinstance(first, Image) else "").rjust(len(shape), "Q")
    candidates = [axis for axis, letter in enumerate(letters) if letter == "Z"]
    if 2 not in dims and not candidates:
        candidates = [axis for axis, letter in enumerate(letters) if letter not in _MEANINGS]
    if deep := [axis for axis in candidates if shape[axis] > 1]:
        return deep[-1]
    if 2 in dims:
        return None
    found = "a single plane"
    if named := [_MEANINGS[a] for a, size in zip(letters, shape, strict=True) if size > 1]:
        found = f"a stack over {' and '.join(named)}, with no z axis"
        found += "; if its planes are really sections, name that axis Z in the file"
    raise InputError(f"this pipeline is three-dimensional and needs a z-stack, but got {found}")


def as_volumes(dims: Collection[int], inputs: Mapping[Key, Any]) -> dict[Key, Any]:
    """The inputs as a pipeline with these `dims` takes them."""
    if (axis := depth_axis(dims, inputs)) is None:
        return dict(inputs)
    shapes = {stack_shape(value) for value in inputs.values()} - {()}
    if len(shapes) > 1:
        raise InputError(f"stacks of shapes {min(shapes)} and {max(shapes)} do not pair up")
    if any(isinstance(v, Image) and v.pixel_size and not v.z_step for v in inputs.values()):
        warnings.warn("it states no z step, so that is taken to be its pixel size", stacklevel=1)
    return {
        key: as_volume(value, min(shapes), axis) if isinstance(value, Raster) and stack_shape(value)
        else value
        for key, value in inputs.items()
    }  # fmt: skip


def by_planes(allocate: Allocate, axis: int) -> Allocate:
    """An `Allocate` of volumes, from one of stacks. In a stack of volumes, z goes at `axis`."""

    def allocate_volume(
        ref: Ref | None, part: Raster, stack: Index, extent: Sequence[int]
    ) -> Raster:
        if not is_volume(part):
            return allocate(ref, part, stack, extent)
        place = axis if stack else 0
        shape = (*stack[:place], extent[0], *stack[place:])
        plane = part.map_pixels(lambda array: array[..., :1, :, :][..., 0, :, :]).with_dims(2)
        return as_volume(allocate(ref, plane, shape, extent[1:]), shape, place)

    return allocate_volume
