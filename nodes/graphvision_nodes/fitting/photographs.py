"""How a network is trained on photographs, as `standard_colours` gives them."""

import math

import numpy as np

from graphvision_nodes.fitting.augmentation import Sample, turned_crop
from graphvision_nodes.fitting.training import Recipe
from graphvision_nodes.ops.filters import gaussian

_TARGET_BLUR = 0.7  # less than the error of hand-drawn lines, so it only steadies the gradient
_MOST_NOISE = 1.5  # in units of the picture's own deviation


def photograph_crop(sample: Sample, side: int, rng: np.random.Generator) -> Sample:
    """A turned crop in other colours or in grey, and half the time with strong noise."""
    image, target, weight = turned_crop(sample, side, rng)
    if len(image) == 3:
        mixing = np.eye(3) + rng.normal(0, 0.06, (3, 3))
        image = np.tensordot(mixing.astype(np.float32), image, 1)
        if rng.random() < 0.3:
            image = image[rng.permutation(3)] if rng.random() < 0.6 else image.mean(0)[None]
    if rng.random() < 0.5:
        noise, thinned = rng.uniform(0.05, _MOST_NOISE), sample.image[:, ::8, ::8]
        noisy = image + noise * rng.standard_normal(image.shape, np.float32)
        image = noisy.clip(thinned.min() - 0.2, thinned.max() + 0.2) / math.hypot(1, 0.9 * noise)
    gain = math.exp(rng.uniform(-0.25, 0.25)) * (-1 if rng.random() < 0.25 else 1)
    return Sample(gain * image + rng.normal(0, 0.2), gaussian(target, _TARGET_BLUR, 2), weight)


PHOTOGRAPHS = Recipe(crop=photograph_crop, side=128, batch=12)
