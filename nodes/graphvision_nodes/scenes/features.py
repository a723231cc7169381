"""Spots and filaments before a background of cells, with their true positions."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes.cameras import (
    CameraName,
    choose,
    log_uniform,
    named_camera,
    random_camera,
    record,
)
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.faults import WHITE, gaussian_blur, smooth_field
from graphvision_nodes.scenes.varied import random_shape

_STEP = 0.25  # pixels between the points of a filament's path


class SpotScene(NamedTuple):
    """An 8-bit `image`, and each spot's `x`, `y`, standard deviation and signed height."""

    image: Array
    x: Array
    y: Array
    scale: Array
    height: Array


class LineScene(NamedTuple):
    """An 8-bit `image`, the pixels that centre lines pass through, and each filament's sign."""

    image: Array
    centres: Array
    signs: Array


def _ground(rng: Generator, size: int) -> Array:
    """Shaded cells and corners with soft or sharp edges, in uneven light."""
    canvas, contrast = Canvas((size, size), 70, quick=True), rng.uniform(10, 45)
    for _ in range(round(rng.uniform(0, 3) * size**2 / 128**2)):
        x, y = rng.uniform(0, size, 2).tolist()
        family = rng.choice(["circle", "ellipse", "rectangle", "blob"])
        shape = random_shape(rng, family, x, y, rng.uniform(22, 50))
        canvas.paint(shape, 70 + rng.uniform(-contrast, contrast), rng.normal(0, 0.15, 2))
    shading = rng.uniform(0, 15) * smooth_field(rng, (size, size), 200)
    return np.asarray(gaussian_blur(canvas.light, rng, rng.uniform(0.3, 2))[0] + shading)


def _signs(rng: Generator, count: int) -> Array:
    """Each feature's sign, in most scenes all 1. Dark features come from inverting the scene."""
    return np.where(rng.random(count) < choose(rng, (5, 0.0), (1, 0.4)), -1, 1)


def _recorded(
    rng: Generator, light: Array, inverted: bool, noise: float | None, camera: CameraName | None
) -> Array:
    level = log_uniform(rng, 2, 22) if noise is None else noise
    plain: CameraName = choose(rng, (2, "white"), (1, "photons"))
    is_plain = rng.random() < 0.75
    faults = (
        named_camera(camera or plain, level, rng)
        if camera or is_plain
        else random_camera(rng, level / 2)
    )
    return np.asarray(record((WHITE - light if inverted else light)[None], faults, rng)[0])


def spot_scene(
    seed: int,
    size: int = 192,
    noise: float | None = None,
    camera: CameraName | None = None,
    inverted: bool | None = None,
) -> SpotScene:
    """Gaussian spots anywhere, so that some lie on edges and some in close pairs.

    Args:
        seed: Decides everything that is not stated.
        size: The side in pixels.
        noise: The standard deviation at mid grey; from 2 to 22 unless stated.
        camera: Mostly white or photon noise, unless stated.
        inverted: Whether most spots are dark; in a third of the scenes, unless stated.
    """
    rng = np.random.default_rng(seed)
    light, count = _ground(rng, size), round(size**2 * log_uniform(rng, 4e-4, 2e-3))
    x, y = rng.uniform(1, size - 2, (2, count))
    scale = (log_uniform(rng, 1, 2.8) * rng.lognormal(0, 0.25, count)).clip(0.7, 4.5)
    height = _signs(rng, count) * rng.uniform(14, 70, count)
    across, down = (np.exp(-0.5 * ((np.arange(size)[:, None] - at) / scale) ** 2) for at in (x, y))
    drawn = rng.random() < 1 / 3
    inverted = drawn if inverted is None else inverted
    image = _recorded(rng, light + (down * height) @ across.T, inverted, noise, camera)
    return SpotScene(image, x, y, scale, -height if inverted else height)


def _path(rng: Generator, size: int) -> Array:
    """x + i·y along a curve whose curvature drifts."""
    along = np.arange(0, rng.uniform(40, 220), _STEP)
    waves = rng.normal(0, choose(rng, (1, 0.0), (4, rng.uniform(0.2, 1.1))), 3) * [1, 0.6, 0.25]
    phases = along[:, None] / [45, 22, 11] + rng.uniform(0, 2 * math.pi, 3)
    path = _STEP * np.exp(1j * (rng.uniform(0, 2 * math.pi) + np.sin(phases) @ waves)).cumsum()
    return np.asarray(path - path.mean() + complex(*rng.uniform(0, size, 2)))


def line_scene(
    seed: int,
    size: int = 192,
    noise: float | None = None,
    camera: CameraName | None = None,
    inverted: bool | None = None,
) -> LineScene:
    """Curved, crossing filaments from 1 to 14 pixels wide, with round or flat profiles.

    One scene in eight has none. The arguments are those of `spot_scene`.
    """
    from scipy.spatial import KDTree

    rng = np.random.default_rng(seed)
    light, centres = _ground(rng, size), np.zeros((size, size), bool)
    typical = choose(rng, (4, log_uniform(rng, 1.5, 5)), (1, rng.uniform(5, 11)))
    count = round(
        size**2 * choose(rng, (1, 0.0), (7, rng.uniform(0.8e-4, 2.5e-4))) * min(4 / typical, 1)
    )
    is_flat = rng.random() < 0.3
    signs = _signs(rng, count)
    for sign in signs:
        path, width = _path(rng, size), np.clip(typical * rng.lognormal(0, 0.3), 1, 14)
        points, reach = np.c_[path.imag, path.real], 1.5 * width + 1
        corners = np.clip([points.min(0) - reach, points.max(0) + reach + 1], 0, size).astype(int)
        box = tuple(map(slice, *corners))
        pixels = np.moveaxis(np.mgrid[box], 0, -1)
        distance = KDTree(points).query(pixels, distance_upper_bound=reach)[0]
        profile = (
            (width / 2 + 0.5 - distance).clip(0, 1)
            if is_flat
            else 0.5 ** (2 * distance / width) ** 2
        )
        light[box] += sign * rng.uniform(12, 60) * profile
        centres[box] |= distance <= 0.55
    drawn = rng.random() < 1 / 3
    inverted = drawn if inverted is None else inverted
    image = _recorded(rng, light, inverted, noise, camera)
    return LineScene(image, centres, -signs if inverted else signs)
