"""How large an image's objects are, so that a network can see them at a size that it knows."""

import math
from typing import NamedTuple

import numpy as np

from graphvision import Array, Fit, Image, PositiveFloat, node, read_blocks, shipped_weights
from graphvision_nodes.detectors.learned.network import pyramid
from graphvision_nodes.ops.inference import predict, softmax

RADII = 2.0 ** np.arange(7)  # the sizes that the model tells apart, in the pixels that it sees
LEVEL = 2  # the model sees the image halved this many times
STRIDE = 8

_SMALLEST_KNOWN, _LARGEST_KNOWN, _PREFERRED = 4.0, 34.0, 28.0  # radii, in pixels
# With this share of the area on objects this large, try coarser levels too.
_LARGE, _LARGE_SHARE = 16, 0.2
_CLEAR_SHARE, _CONFIRMED_SHARE = 0.85, 0.35
_SMALLEST_SIDE = 64  # a smaller picture cannot hold objects that need reducing
_SURE = 0.62  # a mean probability on small objects that the grain of smooth noise stays under
_DUST_SHARE = 0.1  # small objects with less than this share of the large ones' area are ignored
_ONLY_SHARE = 0.98  # with less, the small objects may be the texture of large ones
_MOST_HALVINGS, _COARSEST = 5, 8
_PATCH, _MOST_PATCHES = 96, 5  # the side of a patch that is seen at full size; how many in a row


class ObjectSize(NamedTuple):
    radius: float
    halvings: int
    coarsest: int


def halvings_for(radius: float) -> int:
    if radius <= _LARGEST_KNOWN:
        return -1 if 0 < radius < _SMALLEST_KNOWN else 0
    return min(math.ceil(math.log2(radius / _PREFERRED)), _MOST_HALVINGS)


def _on_objects(image: Image, model: bytes, level: int) -> Array:
    """The probability of each size, as (sizes, pixels), at the pixels that lie on an object."""
    probability = softmax(predict(model, pyramid(image.floats(), level)[-1], STRIDE))
    return probability[1:, probability[0] < 0.5]


def _areas(image: Image, model: bytes, level: int) -> Array:
    """How many of the image's pixels lie on objects of each size, as seen at one level."""
    areas = np.zeros(len(RADII))
    for block in read_blocks(image):
        areas += _on_objects(block.parts[0], model, level).sum(1, float) * 4**level
    return areas


def _median_radius(areas: Array, level: int) -> float:
    octave = np.interp(areas.sum() / 2, [0, *np.cumsum(areas)], np.arange(len(areas) + 1) - 0.5)
    return float(2 ** (octave + level)) if areas.any() else 0.0


def _is_clear(areas: Array) -> bool:
    """Whether three adjacent sizes hold nearly all the area. The last is open-ended: left out."""
    return bool(np.convolve(areas[:-1], np.ones(3)).max() > _CLEAR_SHARE * areas.sum())


def _coarse_radius(image: Image, model: bytes, first: Array) -> float:
    """From the `first` areas, which are those at `LEVEL`, and from coarser levels."""
    seen = {LEVEL: first}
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


def _fine_areas(image: Image, model: bytes) -> Array:
    """`_areas` at full size, from patches of the image. They are 0 if the model is unsure."""
    pixels = math.prod(image.extent)
    count = min(max(round(math.sqrt(pixels) / 3 / _PATCH), 2), _MOST_PATCHES)
    patches = image.patches(count, _PATCH)
    seen = _on_objects(patches, model, 0)
    is_sure = seen.sum() > _SURE * seen.shape[1]
    return np.asarray(is_sure * seen.sum(1, float) * pixels / math.prod(patches.extent))


def _estimated_radius(image: Image, model: bytes) -> float:
    fine = _fine_areas(image, model)
    fine_radius = _median_radius(fine, 0)
    if min(image.extent) < _SMALLEST_SIDE:
        return min(fine_radius, _LARGEST_KNOWN)
    first = _areas(image, model, LEVEL)
    radius = _coarse_radius(image, model, first)
    if fine.sum() <= _DUST_SHARE * first.sum():
        return radius
    # In a reduced copy the smallest objects vanish, and an array of them looks like one object.
    if radius > _LARGEST_KNOWN:
        return fine_radius if fine[RADII < _LARGE].sum() > _ONLY_SHARE * fine.sum() else radius
    return fine_radius if fine_radius < _SMALLEST_KNOWN else radius


@node(
    samples=True,
    memory=30,
    fit=Fit(("model", "radius"), "graphvision_nodes.fitting.sizes:fit_size", effort=2),
)
def object_size(
    image: Image, *, model: bytes, radius: PositiveFloat | None = None, sweep: bool = False
) -> ObjectSize:
    """The radius of a typical object in pixels, and the `halvings` that suit it for a `network`.

    A small network marks objects by their size in a reduced copy of the image, and in patches of
    it at full size. The radius is 0 if it finds none. Objects of a radius from 4 to 34 pixels need
    no halving. For smaller ones `halvings` is -1, which doubles the image.

    Args:
        image: An image from `normalise`.
        model: The network, which `graphvision fit` trains.
        radius: A known radius, to use in place of the estimate. `graphvision fit` sets it if the
            objects are of about one size in all the examples.
        sweep: Only finds out whether to double the image, since the pipeline tries every coarser
            scale. `coarsest` is then 8, for the `most` of `halve`. With a known `radius`, or a
            `model` of your own, this has no effect and `coarsest` is 0.
    """
    if sweep and not radius and model == shipped_weights("regions").nodes["size"].values["model"]:
        # A sweep cannot afford the doubled image, so only the smallest objects are looked for.
        may_be_small = 0 < _median_radius(_fine_areas(image, model), 0) < _SMALLEST_KNOWN
        radius = _estimated_radius(image, model) if may_be_small else 0.0
        return ObjectSize(radius, min(halvings_for(radius), 0), _COARSEST)
    radius = radius or _estimated_radius(image, model)
    return ObjectSize(radius, halvings_for(radius), 0)
