"""Images, with their samples as stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphvision.errors import InputError
from graphvision.tensors.base import Array, Raster


@dataclass(frozen=True, eq=False)
class Image(Raster):
    """A grey or colour picture, or a stack of them. A node always sees a single picture.

    Attributes:
        channels: (..., 1 or 3, height, width), of any real dtype. Leading axes are a stack's.
        observed: (..., height, width), False where a pixel is masked or transparent. Samples that
            are not finite are unobserved too.
        axes: A letter for each leading axis, such as "TZC", where the file names them.
        pixel_size: The height and width of a pixel in `unit`, where the file gives them.
    """

    channels: Array
    observed: Array | None = None
    axes: str = ""
    pixel_size: tuple[float, float] | None = None
    unit: str | None = None

    def array(self) -> Array:
        channels = np.asarray(self.channels)
        return np.moveaxis(channels, -3, -1) if self.is_colour else channels[..., 0, :, :]

    @classmethod
    def convert(cls, value: Any) -> Self:
        """Take (..., H, W) as grey, (..., H, W, 3) as RGB and (..., H, W, 4) as RGBA."""
        if isinstance(value, cls):
            return value
        samples = np.asarray(value)
        if samples.dtype.kind not in "buif":
            raise InputError(
                f"an image is an array of real numbers, not {type(value).__name__} of"
                f" {samples.dtype}; graphvision.read_image reads files"
            )
        if samples.ndim < 2 or not samples.size:
            raise InputError(f"an image needs rows and columns; this has shape {samples.shape}")
        hidden = np.ma.getmaskarray(value) if np.ma.is_masked(value) else None
        if samples.ndim == 2 or samples.shape[-1] not in (1, 3, 4):
            return cls(samples[..., None, :, :], None if hidden is None else ~hidden)
        observed = None if hidden is None else ~np.asarray(hidden.any(-1))
        if samples.shape[-1] == 4 and not (opaque := samples[..., 3] > 0).all():
            observed = opaque if observed is None else opaque & observed
        return cls(np.moveaxis(samples[..., :3], -1, -3), observed)

    @property
    def is_colour(self) -> bool:
        return bool(self.channels.shape[-3] > 1)

    @property
    def stack_shape(self) -> tuple[int, ...]:
        return tuple(self.channels.shape[:-3])

    def planes(self) -> Iterator[Self]:
        """The pictures of a stack, in C order."""
        for index in np.ndindex(self.stack_shape):
            observed = self.observed
            if observed is not None and observed.ndim > 2:
                observed = observed[index]
            yield replace(self, channels=self.channels[index], observed=observed, axes="")

    def floats(self, dtype: type[np.floating] = np.float32) -> Array:
        """The channels as C-contiguous floats, NaN where unobserved. Do not write to them."""
        floats = np.ascontiguousarray(self.channels, dtype)
        if self.channels.dtype.kind == "f" and (infinite := np.isinf(floats)).any():
            floats = np.where(infinite, np.nan, floats)
        if self.observed is not None:
            floats = np.where(self.observed[..., None, :, :], floats, np.nan)
        return floats

    def grey(self, dtype: type[np.floating] = np.float32) -> Array:
        """The mean of `floats` over the channels."""
        floats = self.floats(dtype)
        grey: Array = floats.mean(-3) if self.is_colour else floats[..., 0, :, :]
        return grey

    def with_channels(self, channels: Array) -> Self:
        """New samples on the same pixel grid. They mark unobserved pixels as NaN."""
        return type(self)(channels, None, self.axes, self.pixel_size, self.unit)
