"""Teaching one network for objects at every scale of a sweep, with each object at its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphvision import Array
from graphvision_nodes.fitting.examples import Example

# Radii in the pixels that the network sees. Between two limits, an object is left unlabelled.
_INVISIBLE, _SMALLEST, _LARGEST, _TOO_LARGE = 1.2, 2.0, 40.0, 56.0
_ITS_OWN = 32.0  # an object belongs to the finest scale at which it is no larger
_BESIDE, _ANYWHERE = 0.2, 0.03  # how much an object counts at the next scales, and at any other


def radii(example: Example) -> Array:
    """For each label, the radius of a disc of the same area."""
    return np.sqrt(np.bincount(example.objects().ravel()) / np.pi)


def shares_of_scales(example: Example, steps: Sequence[float]) -> Array:
    """How often to train at each scale, whose pixels are `steps` times as wide as the image's."""
    sizes = radii(example)[1:]
    homes = np.searchsorted(np.multiply(steps[:-1], _ITS_OWN), sizes)
    own = (
        np.bincount(homes, sizes, len(steps)) / sizes.sum()
        if sizes.any()
        else np.eye(len(steps))[0]
    )
    shares = np.convolve(own, [_BESIDE, 1, _BESIDE])[1:-1] + _ANYWHERE
    return np.asarray(shares / shares.sum())


def seen_at(example: Example, step: float, steps: Sequence[float]) -> Example:
    """The example with the objects that another scale must find made background.

    The network then takes neither a colony for one object, nor a large object's parts for several.
    """
    seen = radii(example) / step
    seen = seen.clip(_SMALLEST * (step == steps[0]), _LARGEST if step == steps[-1] else None)
    seen[0] = _SMALLEST
    is_known = (seen >= _SMALLEST) & (seen <= _LARGEST)
    is_absent = (seen < _INVISIBLE) | (seen > _TOO_LARGE)
    regions = example.objects()
    labelled = example.known & (is_known | is_absent)[regions]
    return replace(example, regions=regions * ~is_absent[regions], labelled=labelled)
