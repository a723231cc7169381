"""The one picture that a page shows: a plane of a stack, or a part of a large image."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphvision.errors import InputError
from graphvision.graph import Ref
from graphvision.runtime.stacks import common_stack, plane_of
from graphvision.tensors.base import Raster, Region
from graphvision.tensors.lazy import loaded

MAX_PIXELS = 25_000_000  # browsers refuse pictures not much larger


def one_picture(
    inputs: Mapping[str, Any], plane: int, crop: str | None
) -> tuple[dict[str, Any], list[str]]:
    """The inputs in memory, and a note on each cut. The first says which others are cut with it."""
    first, notes = next(iter(inputs.values()), None), []
    shape = common_stack({Ref(name): value for name, value in inputs.items()})
    count = math.prod(shape)
    if plane >= count:
        raise InputError(f"there is no plane {plane}, only {count}, counted from 0")
    if count > 1:
        notes.append(f"plane {plane} of 0–{count - 1}")
    extent = first.extent if isinstance(first, Raster) else ()
    region = _region(crop, extent) if crop else None
    if region:
        notes.append(f"{region.width} × {region.height} from ({region.left}, {region.top})")
    elif math.prod(extent) > MAX_PIXELS:
        raise InputError(
            f"a page shows at most {MAX_PIXELS:,} pixels, and this has {math.prod(extent):,};"
            " choose a part, as in --crop 0,0,2048,2048"
        )
    cut, index = {}, tuple(map(int, np.unravel_index(plane, shape)))
    for name, value in inputs.items():
        value = plane_of(value, index)
        if region and isinstance(value, Raster) and value.extent == extent:
            value = value.crop(region)
        cut[name] = loaded(value)
    return cut, notes


def _region(crop: str, extent: tuple[int, ...]) -> Region:
    try:
        left, top, width, height = map(int, crop.split(","))
    except ValueError:
        raise InputError(f"--crop {crop}: write X,Y,WIDTH,HEIGHT, as in 0,0,512,512") from None
    rows, columns = extent or (0, 0)
    width, height = min(width, columns - left), min(height, rows - top)
    if min(left, top) < 0 or min(width, height) < 1:
        raise InputError(f"--crop {crop} lies outside the image, which is {columns} × {rows}")
    if width * height > MAX_PIXELS:
        raise InputError(f"--crop {crop}: a page shows at most {MAX_PIXELS:,} pixels")
    return Region(top, left, height, width, rows, columns)
