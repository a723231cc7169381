"""Pairs of frames in which textured objects move, with the true displacement of each pixel."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes.cameras import CameraName, choose, log_uniform, named_camera, record
from graphvision_nodes.scenes.faults import gaussian_blur
from graphvision_nodes.scenes.varied import random_shape


class MovingScene(NamedTuple):
    """Two 8-bit frames.

    Attributes:
        flow: (2, H, W), dx and dy from the first frame to the second.
        layers: The number of the object at each pixel of the first, with 0 for the background.
    """

    image: Array
    next: Array
    flow: Array
    layers: Array


def _texture(rng: Generator, size: int) -> Array:
    """Blurred noise of one or two grains, around a random grey. One in ten is almost flat."""
    grains = [log_uniform(rng, 0.8, 4) for _ in range(rng.integers(1, 3))]
    noise = rng.standard_normal((1, size, size), np.float32)
    pattern = sum(grain * gaussian_blur(noise, rng, grain)[0] for grain in grains)
    contrast = choose(rng, (9, log_uniform(rng, 6, 35)), (1, 1.0))
    return np.asarray(rng.uniform(60, 180) + contrast * pattern / np.std(pattern))


def moving_scene(
    seed: int,
    size: int = 160,
    noise: float | None = None,
    speed: float | None = None,
    camera: CameraName | None = None,
) -> MovingScene:
    """Objects that shift, turn and grow before a background that does too, under changing exposure.

    Args:
        seed: Decides everything that is not stated.
        size: The side in pixels.
        noise: The standard deviation at mid grey; from 1 to 20 unless stated.
        speed: The largest shift along each axis in pixels; from 1.5 to 12 unless stated.
        camera: Mostly white or photon noise, unless stated.
    """
    from scipy.ndimage import map_coordinates

    rng = np.random.default_rng(seed)
    drawn = (
        choose(rng, (1, log_uniform(rng, 1, 20)), (1, rng.uniform(1, 20))),
        log_uniform(rng, 1.5, 12),
    )
    noise, speed = drawn[0] if noise is None else noise, drawn[1] if speed is None else speed
    y, x = np.indices((size, size))
    place, deformation = x + 1j * y, choose(rng, (1, 0.0), (1, rng.uniform(0, 2 / size)))
    frames, flow = np.zeros((2, size, size), np.float32), np.zeros((size, size), complex)
    layers = np.zeros((size, size), np.int32)
    for layer in range(rng.integers(2, 9)):
        centre = complex(*rng.uniform(0, size, 2))
        shift = complex(*rng.uniform(-speed, speed, 2))
        turn = np.exp(complex(*rng.normal(0, deformation, 2)))
        family = rng.choice(["circle", "ellipse", "rectangle", "polygon", "blob"])
        shape = random_shape(rng, family, 0, 0, size * rng.uniform(0.1, 0.28))
        texture, offset = _texture(rng, size), place - centre
        for frame, origin in zip(frames, (offset, (offset - shift) / turn), strict=True):
            source = origin + centre
            light = map_coordinates(texture, [source.imag, source.real], mode="mirror")
            depth = shape.depth(origin.real, origin.imag) if layer else np.ones(frame.shape)
            frame += (depth + 0.5).clip(0, 1) * (light - frame)
            if origin is offset:
                flow = np.where(depth > 0, shift + (turn - 1) * offset, flow)
                layers[depth > 0] = layer
    if rng.random() < 0.5:
        frames[1] = frames[1] * log_uniform(rng, 0.7, 1.2) + rng.uniform(-15, 15)
    usual: CameraName = choose(rng, (6, "white"), (2, "photons"), (1, "jpeg"), (1, "correlated"))
    faults = named_camera(camera or usual, noise, rng)
    first, second = (record(frame[None], faults, rng)[0] for frame in frames)
    return MovingScene(first, second, np.array([flow.real, flow.imag], np.float32), layers)
