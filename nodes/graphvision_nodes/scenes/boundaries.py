"""Scenes for fitting boundary detectors: varied, faint, soft, plain or on the pixel grid."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from graphvision_nodes.scenes import shapes
from graphvision_nodes.scenes.cameras import Camera, choose, log_uniform, random_camera, record
from graphvision_nodes.scenes.canvas import Canvas
from graphvision_nodes.scenes.faults import WHITE, gaussian_blur, gaussian_noise
from graphvision_nodes.scenes.shapes import Shape
from graphvision_nodes.scenes.varied import TrainingScene, random_shape, training_scene


def boundary_scene(seed: int, size: int = 128) -> TrainingScene:
    """A scene of one of those kinds, through a random camera."""
    rng = np.random.default_rng([seed, 1])
    kinds = (30, _faint_scene), (18, partial(_faint_scene, is_plain=True)), (9, _soft_scene)
    draw = choose(rng, (34, None), *kinds, (9, _scene_on_the_grid))
    return draw(rng, size) if draw else training_scene(seed, size)


def plain_scene(seed: int, size: int = 128) -> TrainingScene:
    """Shapes in focus and in white noise, where it is never in doubt what a boundary is."""
    return _faint_scene(np.random.default_rng([seed, 2]), size, is_plain=True)


def _faint_scene(rng: Generator, size: int, is_plain: bool = False) -> TrainingScene:
    """A heap of large shapes in heavy noise, where many boundaries are barely visible.

    One in four is empty, so that a detector does not learn to expect a boundary in any noise.
    With `is_plain` they have their full contrast, in white noise of any strength.
    """
    canvas = Canvas((size, size), rng.uniform(0, WHITE), quick=True)
    shading, radius = choose(rng, (1, 0.0), (1, rng.uniform(0, 0.7))), rng.uniform(18, 36)
    density = choose(rng, (3, rng.uniform(0.4, 1.4)), (1, 0.0))
    for _ in range(math.ceil(density * (size / radius) ** 2 / math.pi)):
        x, y = rng.uniform(0, size, 2).tolist()
        family = choose(
            rng, (3, "circle"), (4, "rectangle"), (1, "ellipse"), (1, "polygon"), (1, "blob")
        )
        shape = random_shape(rng, family, x, y, radius * rng.uniform(0.5, 1.6))
        canvas.paint(shape, rng.uniform(0, WHITE), rng.normal(0, shading, 2))
    lens = partial(gaussian_blur, sigma=choose(rng, (1, 0.0), (1, rng.uniform(0.3, 1.2))))
    if is_plain:
        sensor = partial(gaussian_noise, sigma=log_uniform(rng, 2, 40))
        return TrainingScene(record(canvas.light, [lens, sensor], rng), canvas)
    # A low signal-to-noise ratio comes from less contrast, since 8 bits would clip more noise.
    gain = choose(rng, (1, 1.0), (1, log_uniform(rng, 0.1, 1)))
    canvas.light = WHITE / 2 + gain * (canvas.light - WHITE / 2)
    noise = min(gain * rng.uniform(3, 60), 45)
    white: Camera = [lens, partial(gaussian_noise, sigma=noise)]
    camera = choose(rng, (1, white), (1, random_camera(rng, noise / 2)))
    return TrainingScene(record(canvas.light, camera, rng), canvas)


def _soft_scene(rng: Generator, size: int) -> TrainingScene:
    """One or two large shapes of a clear contrast, far out of focus."""
    canvas, blur = Canvas((size, size), rng.uniform(90, 165), quick=True), rng.uniform(3, 11)
    ground, sign = float(canvas.light.mean()), rng.choice([-1, 1])
    for side in (sign, -sign)[: 1 + (rng.random() < 0.25)]:
        radius, way = rng.uniform(5, 20) * blur, rng.uniform(0, 2 * math.pi)
        away = radius * rng.uniform(0.5, 1) * np.array([math.cos(way), math.sin(way)])
        family = choose(rng, (3, "circle"), (1, "ellipse"), (1, "rectangle"))
        x, y = (rng.uniform(0.2, 0.8, 2) * size + away).tolist()
        shape = random_shape(rng, family, x, y, radius)
        canvas.paint(shape, ground + side * rng.uniform(40, 85))
    camera = (
        partial(gaussian_blur, sigma=blur),
        partial(gaussian_noise, sigma=log_uniform(rng, 1, 10)),
    )
    return TrainingScene(record(canvas.light, [*camera], rng), canvas)


def _on_the_grid(rng: Generator, size: int, family: str) -> Shape:
    """A shape whose edges run exactly between pixels."""
    left, top = (rng.integers(-8, size, 2) - 0.5).tolist()
    if family == "rectangle":
        width, height = (round(log_uniform(rng, 3, size)) for _ in range(2))
        return shapes.Rectangle(left + width / 2, top + height / 2, width / 2, height / 2, 0)
    side = round(log_uniform(rng, 4, 32))
    if family == "stripes":
        period, turn = (
            side + round(side * rng.uniform(0.7, 1.5)),
            int(rng.integers(2)) * math.pi / 2,
        )
        return shapes.Stripes(left + side / 2, top + side / 2, period, side, turn)
    return shapes.Checkerboard(left + side * int(rng.integers(2)) + side / 2, top + side / 2, side)


def _scene_on_the_grid(rng: Generator, size: int) -> TrainingScene:
    """A scene like a screenshot or test chart, whose edges must not be taken for JPEG blocks."""
    canvas = Canvas((size, size), rng.uniform(0, WHITE))
    families = choose(rng, (2, []), (2, ["stripes"]), (1, ["checkerboard"]))
    for family in [*families, *["rectangle"] * int(rng.integers(not families, 8))]:
        canvas.paint(_on_the_grid(rng, size, family), rng.uniform(0, WHITE))
    noise = choose(rng, (1, 0.0), (3, log_uniform(rng, 1, 30)))
    lens = partial(gaussian_blur, sigma=choose(rng, (3, 0.0), (1, rng.uniform(0.3, 1.2))))
    white: Camera = [lens, partial(gaussian_noise, sigma=noise)]
    camera = choose(rng, (4, white), (1, random_camera(rng)))
    return TrainingScene(record(canvas.light, camera, rng), canvas)
