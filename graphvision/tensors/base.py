"""What all tensors share, and how those with pixels are cut into tiles and put together."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from graphvision.display import Displayed
from graphvision.errors import InputError
from graphvision.tensors.explanation import Explanation

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Region:
    """A rectangle of an image that is `image_height` × `image_width` pixels in all."""

    top: int
    left: int
    height: int
    width: int
    image_height: int
    image_width: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Self:
        height, width = shape[-2:]
        return cls(0, 0, height, width, height, width)

    @property
    def index(self) -> tuple[Any, slice, slice]:
        """Selects the region from an array whose last axes are the image's."""
        rows = slice(self.top, self.top + self.height)
        return ..., rows, slice(self.left, self.left + self.width)

    def grown(self, margin: int) -> "Region":
        """With `margin` more pixels on each side, as far as the image goes."""
        top, left = max(self.top - margin, 0), max(self.left - margin, 0)
        bottom = min(self.top + self.height + margin, self.image_height)
        right = min(self.left + self.width + margin, self.image_width)
        return Region(top, left, bottom - top, right - left, self.image_height, self.image_width)

    def within(self, outer: "Region") -> "Region":
        """The same pixels, counted from the corner of `outer`."""
        top, left = self.top - outer.top, self.left - outer.left
        return Region(top, left, self.height, self.width, outer.height, outer.width)


class Tensor(Displayed):  # no ABC, whose slow isinstance would be paid many times for each tile
    """A typed value. A subclass is a frozen dataclass, and pipelines know it by its name."""

    @abstractmethod
    def array(self) -> Array:
        """What `numpy.asarray` gives."""

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.array(), dtype, copy=copy or None)

    def made_from(self, source: object, tiled: bool) -> Self:
        """This result of a node, with what it inherits from the node's first input."""
        return self

    def documents(self) -> Mapping[str, str | bytes]:
        """Further files for `graphvision run` to write: text or bytes by suffix, such as ".svg"."""
        return {}

    def picture(self, background: Array | None) -> Array | None:
        """An 8-bit RGB picture, for a type whose base class's would not do.

        Args:
            background: The pipeline's input as 8-bit RGB, to draw on a copy of.
        """
        return None

    def legend(self) -> Mapping[str, str]:
        """What the colours in `picture` mean, as in `{"to the right": "#ff4040"}`."""
        return {}

    def shown_as(self) -> "Tensor | None":
        """A tensor of a standard type to draw, list and probe in place of this one.

        A `Table` with `x` and `y` is drawn on the image, and any other `Table` is a summary.
        """
        return None

    @classmethod
    def convert(cls, value: Any) -> Self:
        """Make one from what a user passes as an input of this type."""
        if isinstance(value, cls):
            return value
        raise InputError(f"expected {cls.__name__}, got {type(value).__name__}")

    @classmethod
    def stack(cls, planes: Sequence[Self], shape: tuple[int, ...]) -> "Tensor":
        """Join the results for the planes of a stack whose leading axes have `shape`."""
        return Stack(tuple(planes), shape)


@dataclass(frozen=True, eq=False)
class Stack(Tensor):
    """One result for each plane of a stack, in C order, for types with no stacked form."""

    planes: tuple[Any, ...]
    shape: tuple[int, ...]

    def array(self) -> Array:
        joined = np.stack([np.asarray(plane) for plane in self.planes])
        return joined.reshape(self.shape + joined.shape[1:])


class Raster(Tensor):
    """A tensor with values at pixels, which the scheduler can tile.

    Each field with two or more axes ends in (height, width), and a field that is itself a raster
    is cut along. The other fields are the same for every tile.
    """

    def pixel_arrays(self) -> Iterator[Array]:
        for value in vars(self).values():
            if getattr(value, "ndim", 0) >= 2:
                yield value
            elif isinstance(value, Raster):
                yield from value.pixel_arrays()

    def map_pixels(self, change: Callable[[Array], Array]) -> Self:
        """A copy with `change` applied to each of `pixel_arrays`, in that order."""
        changed = object.__new__(type(self))
        for name, value in vars(self).items():
            if getattr(value, "ndim", 0) >= 2:
                value = change(value)
            elif isinstance(value, Raster):
                value = value.map_pixels(change)
            vars(changed)[name] = value
        return changed

    @property
    def extent(self) -> tuple[int, ...]:
        """(height, width), or () for a value that is the same at every pixel of any image."""
        return next((tuple(array.shape[-2:]) for array in self.pixel_arrays()), ())

    def crop(self, region: Region) -> Self:
        index = region.index
        return self.map_pixels(lambda array: np.asarray(array[index]))

    def explain(self) -> Explanation | None:
        """What a crop of one pixel holds, for the viewer. By default it lists the values there."""
        return None

    @classmethod
    def stack(cls, planes: Sequence[Self], shape: tuple[int, ...]) -> Tensor:
        if not planes[0].extent:
            return planes[0]
        columns = zip(*(plane.pixel_arrays() for plane in planes), strict=True)
        return planes[0].map_pixels(lambda a: np.stack(next(columns)).reshape(shape + a.shape))
