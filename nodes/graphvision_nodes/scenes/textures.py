"""Mosaics of textures, whose regions often have the same mean."""

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults
from graphvision_nodes.scenes.cameras import choose, log_uniform, record
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.varied import TrainingScene, random_shape


def _texture(rng: Generator, blank: Array) -> Array:
    """A grating or smoothed noise, with unit variance."""
    if rng.random() < 0.6:
        return faults.interference(blank, rng, 2**0.5, period=log_uniform(rng, 3.5, 10))
    grain = rng.uniform(0, 1.2)
    noise = faults.correlated_noise(blank, rng, 1, grain, grain)
    streaks = faults.motion_blur(noise, rng, length=choose(rng, (1, 1), (2, 11)))
    return np.asarray(streaks / streaks.std())


def texture_mosaic(seed: int, size: int = 128) -> TrainingScene:
    """Up to two large shapes on a background, each with a texture of its own."""
    rng = np.random.default_rng(seed)
    canvas = Canvas((size, size), quick=True)
    blank, same_strength = np.zeros_like(canvas.light), rng.random() < 0.5
    light = 128 + 20 * _texture(rng, blank)
    for _ in range(choose(rng, (1, 0), (4, 1), (3, 2))):
        family = choose(rng, (1, "circle"), (1, "polygon"), (1, "blob"))
        x, y, radius = (size * rng.uniform(0.2, (0.8, 0.8, 0.45))).tolist()
        footprint = canvas.paint(random_shape(rng, family, x, y, radius), 0)
        strength = 20 if same_strength else log_uniform(rng, 7, 40)
        level = 128 + choose(rng, (2, 0), (1, rng.normal(0, 20)))
        change = level + strength * _texture(rng, blank) - light
        light[:, *footprint.box] += footprint.cover * change[:, *footprint.box]
    canvas.light = light
    return TrainingScene(
        record(faults.gaussian_noise(light, rng, rng.uniform(0, 6)), [], rng), canvas
    )
