"""Examples of parts at known poses, and the log loss of a table of objects on them."""

from dataclasses import dataclass

import numpy as np

from graphvision import Array, Image, InputError, Table
from graphvision_nodes.fitting.examples import Example
from graphvision_nodes.scenes.parts import LooseParts, loose_parts

_LEAST_PROBABILITY = 1e-3  # probabilities are clipped here, which caps the loss


@dataclass(frozen=True, eq=False, kw_only=True)
class PosedExample(Example):
    parts: LooseParts


def parts_example(seed: int) -> Example:
    parts = loose_parts(seed)
    image, inputs = Image.convert(parts.image), {"template": parts.template}
    return PosedExample(f"parts-{seed}", image, parts.regions, inputs=inputs, parts=parts)


def pose_losses(objects: Table, example: Example) -> Array:
    """The summed log loss of the true parts and of the false rows, and the count of true parts.

    A part that is less than half in view counts only if it has a row.
    """
    if not isinstance(example, PosedExample):
        raise InputError(f"{example.name} has no poses; fit a finder of parts to `--scenes parts`")
    (height, width), probability = objects.pixel_size, objects["probability"]
    close = example.parts.agreement(
        np.c_[objects["x"] / width, objects["y"] / height, objects["angle"]]
    )
    counted = close.any(0) | (example.parts.poses[:, 3] >= 0.5)
    right = np.append((probability @ close)[counted], 1 - probability[~close.any(1)])
    return np.array([-np.log(right.clip(_LEAST_PROBABILITY, 1)).sum(), len(counted)])
