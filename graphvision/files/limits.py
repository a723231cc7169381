"""Sizes past which a file is refused. Each is checked on the header, before any allocation."""

import math

from graphvision.errors import InputError

PIXELS_IN_MEMORY = 2**30  # of an image that is decoded whole, all its planes together
PIXELS_STREAMED = 2**38  # of an image that is read in parts
PLANES = 1_000_000
FILE_BYTES = 2**32  # of a format that cannot be read in parts
TENSOR_BYTES = 2**36  # of the arrays of a saved tensor
HEADER_BYTES = 2**26  # of the rest of it


class TooLargeError(InputError):
    """An input is past a limit."""


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLargeError(f"it has {amount:,} {what}, and the limit is {limit:,}")


def check_pixels(shape: tuple[int, ...], axes: str, limit: int) -> None:
    sizes = (size for size, letter in zip(shape, axes, strict=True) if letter != "S")
    check(math.prod(sizes), limit, "pixels")
