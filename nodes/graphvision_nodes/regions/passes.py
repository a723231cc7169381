"""A second look at half the resolution, with the objects already found out of sight."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphvision import Array, Image, LabelMap, ProbabilityMap, node
from graphvision_nodes.ops.borders import grown
from graphvision_nodes.regions.objects import Accepted

_RIM = 3  # pixels beyond a region's outline that its blur still lights


class Remainder(NamedTuple):
    image: Image
    known: LabelMap


@node
def hide_and_halve(image: Image, known: LabelMap) -> Remainder:
    """Both at half the size. Known regions become unobserved, so they outshine no neighbour.

    Noise keeps its size.
    """
    grey = np.where(grown(known.values > 0, _RIM - 1), np.float32("nan"), image.grey())
    grey = np.pad(grey, [(0, side % 2) for side in grey.shape], "edge")
    rows = grey[::2] + grey[1::2]
    halved = image.with_channels((rows[:, ::2] + rows[:, 1::2])[None] / 2)
    pixel = image.pixel_size and (2 * image.pixel_size[0], 2 * image.pixel_size[1])
    return Remainder(replace(halved, pixel_size=pixel), LabelMap(known.values[::2, ::2].copy()))


@node
def join_passes(
    known: LabelMap, known_probability: ProbabilityMap, found: LabelMap, probability: ProbabilityMap
) -> Accepted:
    """Add the regions `found` after `hide_and_halve`, at full size, to those already `known`.

    One that ends at the rim which was hidden around a known region grows across it.
    """
    from scipy import ndimage

    from graphvision_nodes.ops.filters import gaussian

    labels, chances, count = (
        known.values.copy(),
        known_probability.values.copy(),
        known.values.max(),
    )
    rim = grown(labels > 0, _RIM + 1)
    for label, box in enumerate(ndimage.find_objects(found.values), 1):
        if box is None:
            continue
        small = tuple(slice(max(side.start - _RIM, 0), side.stop + _RIM) for side in box)
        large = tuple(slice(2 * side.start, 2 * side.stop) for side in small)
        own, free = found.values[small] == label, labels[large] == 0
        inside = gaussian(_doubled(own, free.shape), 1.2) > 0.5
        inside |= grown(inside & rim[large], _RIM) & rim[large]
        if (inside := inside & free).any():
            count += 1
            labels[large][inside] = count
            chances[large][inside] = probability.values[small][own].max()
    return Accepted(LabelMap(labels), ProbabilityMap(chances))


def _doubled(plane: Array, shape: tuple[int, ...]) -> Array:
    return plane.repeat(2, 0).repeat(2, 1)[: shape[0], : shape[1]]
