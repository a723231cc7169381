"""How large an image's objects are, so that a network can see them at a size that it knows."""

import math
from typing import NamedTuple

import numpy as np

from graphvision import Array, Fit, Image, PositiveFloat, node, read_blocks
from graphvision_nodes.detectors.network import predict, pyramid
from graphvision_nodes.ops.inference import softmax

RADII = 2.0 ** np.arange(7)  # the sizes that the model tells apart, in the pixels that it sees
LEVEL = 2  # the model sees the image halved this many times
STRIDE = 8

_LARGEST_KNOWN, _PREFERRED = 34.0, 20.0  # radii, in pixels
# With this share of the area on objects this large, try coarser levels too.
_LARGE, _LARGE_SHARE = 16, 0.2
_CLEAR_SHARE, _CONFIRMED_SHARE = 0.85, 0.35
_SMALLEST_SIDE = 64  # a smaller picture cannot hold objects that need reducing
_MOST_HALVINGS = 5


class ObjectSize(NamedTuple):
    radius: float
    halvings: int


def halvings_for(radius: float) -> int:
    if radius <= _LARGEST_KNOWN:
        return 0
    return min(math.ceil(math.log2(radius / _PREFERRED)), _MOST_HALVINGS)


def _areas(image: Image, model: bytes, level: int) -> Array:
    """How many of the image's pixels lie on objects of each size, as seen at one level."""
    areas = np.zeros(len(RADII))
    for block in read_blocks(image):
        reduced = pyramid(block.parts[0].floats(), level)[-1]
        probability = softmax(predict(model, reduced, STRIDE))
        areas += probability[1:, probability[0] < 0.5].sum(1, float) * 4**level
    return areas


def _median_radius(areas: Array, level: int) -> float:
    octave = np.interp(areas.sum() / 2, [0, *np.cumsum(areas)], np.arange(len(areas) + 1) - 0.5)
    return float(2 ** (octave + level)) if areas.any() else 0.0


def _is_clear(areas: Array) -> bool:
    """Whether three adjacent sizes hold nearly all the area. The last is open-ended: left out."""
    return bool(np.convolve(areas[:-1], np.ones(3)).max() > _CLEAR_SHARE * areas.sum())


def _estimated_radius(image: Image, model: bytes) -> float:
    seen = {LEVEL: (first := _areas(image, model, LEVEL))}
    if (large := first[RADII >= _LARGE].sum()) > _LARGE_SHARE * first.sum():
        for level in range(LEVEL + 1, _MOST_HALVINGS + 1):
            if min(image.extent) >> level >= _SMALLEST_SIDE >> LEVEL:
                areas = _areas(image, model, level)
                # At a coarse level a colony looks like one object, so the first level must agree.
                if _CONFIRMED_SHARE * areas.sum() < large:
                    seen[level] = areas
    # Halving loses small objects, so it needs an unambiguous estimate of large ones.
    if clear := [level for level, areas in seen.items() if _is_clear(areas)]:
        level = max(clear, key=lambda level: seen[level].sum())
        return _median_radius(seen[level], level)
    return min(_median_radius(first, LEVEL), _LARGEST_KNOWN)


@node(
    samples=True,
    memory=30,
    fit=Fit(("model", "radius"), "graphvision_nodes.fitting.sizes:fit_size", effort=2),
)
def object_size(image: Image, *, model: bytes, radius: PositiveFloat | None = None) -> ObjectSize:
    """The radius of a typical object in pixels, and the `halvings` that suit it for a `network`.

    A small network marks objects by their size in a reduced copy of the image. The radius is 0 if
    it finds none. Objects of a radius up to 34 pixels need no halving.

    Args:
        image: An image from `normalise`.
        model: The network, which `graphvision fit` trains.
        radius: A known radius, to use in place of the estimate. `graphvision fit` sets it if the
            objects are of about one size in all the examples.
    """
    if radius is None and min(image.extent) >= _SMALLEST_SIDE:
        radius = _estimated_radius(image, model)
    return ObjectSize(radius or 0.0, halvings_for(radius or 0.0))
