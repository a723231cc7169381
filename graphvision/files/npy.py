"""NPY files, which are read in parts."""

from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from graphvision.errors import InputError
from graphvision.files import limits
from graphvision.files.raw import RawArray
from graphvision.files.stored import Stored
from graphvision.tensors.image import array_axes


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
    limits.check_pixels(shape, axes, max_pixels)
    samples.check_complete()
    return Stored(samples, axes)
