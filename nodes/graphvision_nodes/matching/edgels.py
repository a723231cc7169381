"""Edgels: oriented edge elements at sub-pixel positions, which outlines are matched against."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphvision import Array, Image, Table, Tensor
from graphvision_nodes.ops.borders import grown

NO_EDGEL, UNOBSERVED = -1, -2

_BLUR = 1.2  # reduced pixels
_SLOPE_NOISE = 0.1176  # of a central difference, after that blur of unit noise
_FAINTEST = 2.8  # standard deviations; the belief in a fainter edgel is under a quarter
_EDGEL_LOG_ODDS = -5.0


@dataclass(frozen=True, eq=False)
class Edgels(Tensor):
    """The edgels of an image that was reduced by averaging blocks of `reduction`² pixels.

    `numpy.asarray` gives rows of x and y in the image.

    Attributes:
        smooth: The reduced and blurred image.
        index: For each reduced pixel, the number of its edgel, NO_EDGEL or UNOBSERVED.
        positions: In reduced pixels.
        normals: Unit vectors from dark to bright.
        strengths: The slope in standard deviations of its noise.
        beliefs: The probability that the edgel is more than noise.
        extent: The height and width of the image.
        image: The image that they were found in, as one channel with unit noise.
        colour: The same picture as stored, if it is in colour.
    """

    smooth: Array
    index: Array
    positions: Array
    normals: Array
    strengths: Array
    beliefs: Array
    reduction: int
    extent: tuple[int, ...]
    image: Image | None = None
    colour: Image | None = None

    @classmethod
    def of(cls, image: Image, reduction: int, colour: Image | None = None) -> Self:
        """Finds the edgels of an image with unit noise."""
        from graphvision_nodes.ops.filters import gradient
        from graphvision_nodes.ops.thinning import non_maximum_suppression

        smooth = smoothed(image.grey(), reduction)
        noise, width = _SLOPE_NOISE / reduction, smooth.shape[1]
        down, across = gradient(smooth)
        down_squared, across_squared = down * down, across * across
        squared = down_squared + across_squared
        index = np.full(smooth.shape, UNOBSERVED, np.int32)
        index[2:-2, 2:-2] = NO_EDGEL
        if (unobserved := np.isnan(smooth)).any():
            index[grown(unobserved, 1)] = UNOBSERVED
        crests = non_maximum_suppression(squared, down_squared - across_squared)
        at = np.flatnonzero(crests & (squared > (_FAINTEST * noise) ** 2) & (index == NO_EDGEL))
        index.ravel()[at] = np.arange(len(at))

        # A parabola through three slopes places each edgel along its row or column.
        gradients = across.take(at) + 1j * down.take(at)
        is_level = abs(gradients.imag) > abs(gradients.real)
        step = np.where(is_level, width, 1)
        before, slopes, after = np.sqrt(squared.take([at - step, at, at + step]))
        shift = 0.5 * (after - before) / np.maximum(2 * slopes - before - after, 1e-20)
        positions = at % width + 1j * (at // width) + shift * np.where(is_level, 1j, 1)
        strengths = slopes / noise
        beliefs = 1 / (1 + np.exp(-_EDGEL_LOG_ODDS - np.minimum(strengths, 10) ** 2 / 2))
        described = positions.astype(np.complex64), gradients / slopes, strengths, beliefs
        return cls(smooth, index, *described, reduction, image.extent, image, colour)

    def shown_as(self) -> Table:
        places = self.to_image(self.positions)
        columns = {"x": places.real, "y": places.imag, "strength": self.strengths}
        return Table(columns | {"probability": self.beliefs})

    def array(self) -> Array:
        points = self.to_image(self.positions)
        return np.column_stack([points.real, points.imag])

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The arrays in the order that kernels take them."""
        return self.index, self.positions, self.normals, self.strengths, self.beliefs

    def to_image(self, points: Array) -> Array:
        return (points + (0.5 + 0.5j)) * self.reduction - (0.5 + 0.5j)

    def from_image(self, points: Array) -> Array:
        return (points + (0.5 + 0.5j)) / self.reduction - (0.5 + 0.5j)

    def density(self, places: Array, radius: float) -> Array:
        """Edgels per pixel in a square around each place; all lengths are reduced."""
        block = max(radius / 3, 4)
        height, width = (int(size / block) + 1 for size in self.index.shape)
        at = self.positions / block
        cells = at.imag.astype(int) * width + at.real.astype(int)
        counts = np.bincount(cells, self.beliefs, height * width).reshape(height, width)
        sums = np.pad(counts, (1, 0)).cumsum(0).cumsum(1)
        steps = np.array([[-3], [4]])
        top, bottom = np.clip((places.imag // block).astype(int) + steps, 0, height)
        left, right = np.clip((places.real // block).astype(int) + steps, 0, width)
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        density: Array = total / (np.maximum((bottom - top) * (right - left), 1) * block**2)
        return density


def block_means(plane: Array, size: int) -> Array:
    """Averages over whole blocks of size × size pixels."""
    if size == 1:
        return plane
    height, width = (length // size for length in plane.shape)
    rows = plane[: height * size, : width * size].reshape(height, size, -1).sum(1)
    means: Array = rows.reshape(height, width, size).sum(2) / size**2
    return means


def smoothed(grey: Array, reduction: int, blur: float = _BLUR) -> Array:
    """Reduces and blurs. Scattered unobserved pixels are filled, and larger gaps stay NaN."""
    from graphvision_nodes.ops.filters import gaussian

    def smooth(plane: Array) -> Array:
        return gaussian(block_means(plane, reduction), blur, border="edge")

    missing = np.isnan(grey)
    if not missing.any():
        return smooth(grey)
    share = smooth((~missing).astype(np.float32))
    bridged: Array = smooth(np.where(missing, 0, grey)) / np.where(share > 0.7, share, np.nan)
    return bridged
