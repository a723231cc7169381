"""Drawn fields of objects with their labels, of many sizes, shapes and densities."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults, shapes
from graphvision_nodes.scenes.arrangements import arrangement
from graphvision_nodes.scenes.cameras import choose, log_uniform, random_camera, record, up_to
from graphvision_nodes.scenes.shapes import Shape
from graphvision_nodes.scenes.varied import random_shape

_ROUND = ("circle", "ellipse", "blob")
_PARTS = ("rectangle", "polygon", "rod", "ring", "frame", "cross")
_NO_DISH = 1e3


class ObjectField(NamedTuple):
    """A picture, (channels, H, W), and the number of the object at each pixel."""

    image: Array
    labels: Array


def _grain(rng: Generator, side: int, scale: float) -> Array:
    """Smooth noise of unit variance."""
    grain = faults.gaussian_blur(rng.standard_normal((1, side, side), np.float32), rng, scale)[0]
    return np.asarray(grain / grain.std())


def object_depth(
    rng: Generator, family: str, dx: Array, dy: Array, radius: float, thin: float
) -> Array:
    """How far each offset from an object's centre lies inside it.

    Args:
        thin: From 0 to 1, how narrow the object or its wall is.
    """
    turn = rng.uniform(0, math.pi) * (rng.random() < 0.75)

    def depth(shape: Shape) -> Array:
        return shape.depth(dx, dy)

    wall = max(radius * (0.6 - 0.42 * thin), 2.5)
    match family:
        case "ellipse":
            return depth(shapes.Ellipse(0, 0, radius, radius / (1 + thin * rng.random()), turn))
        case "rod":
            along, across = shapes.rotated(dx, dy, turn)
            half = max(radius * (0.45 - 0.36 * thin), 2)
            return np.asarray(half - np.hypot((abs(along) - radius + half).clip(0), across))
        case "cross":
            arms = (shapes.Rectangle(0, 0, radius, wall / 1.7, turn + a) for a in (0, math.pi / 2))
            return np.asarray(np.maximum(*map(depth, arms)))
        case "ring" | "frame":
            box = shapes.Rectangle(0, 0, 0.85 * radius, 0.85 * radius, turn)
            solid = depth(shapes.Circle(0, 0, radius) if family == "ring" else box)
            return np.asarray(np.minimum(solid, wall * 0.85 - solid))
    return depth(random_shape(rng, family, 0, 0, radius))


def _objects(rng: Generator, radius: float, room: Array) -> tuple[Array, Array]:
    """The light of the objects that fit in `room`, at a contrast of about 1, and their labels."""
    side, is_round = len(room), rng.random() < 0.65 or radius < 4
    family = str(rng.choice(_ROUND if is_round else _PARTS[: 2 if radius < 8 else None]))
    spacing = choose(rng, (3 * is_round, rng.uniform(0.7, 1)), (2, rng.uniform(1.1, 1.35)))
    variety = choose(rng, (7, 0), (11, rng.uniform(0, 0.6)), (2, 1.2))
    dome = up_to(rng, 0.7 if is_round else 0.2, 0.6)
    hollow, rim = up_to(rng, 0.3 * is_round * (radius > 6), 0.9), log_uniform(rng, 0.04, 0.25)
    thin, reversed_share = rng.random(), 0.4 * (spacing > 1 and rng.random() < 0.12)
    labels, light = np.zeros((side, side), np.int32), np.zeros((side, side), np.float32)
    deepest = np.full((side, side), -0.5)
    for number, (x, y, own) in enumerate(arrangement(rng, side, radius, spacing).tolist(), 1):
        if room[int(y), int(x)] < own:
            continue
        box = tuple(
            slice(max(int(c - 1.6 * own), 0), min(int(c + 1.6 * own + 3), side)) for c in (y, x)
        )
        rows, columns = np.mgrid[box]
        depth = object_depth(rng, family, columns - x, rows - y, own, thin)
        outward = 1 - (depth / max(depth.max(), own / 2 * is_round, 1)).clip(0, 1)
        profile = (1 - dome * outward**2) * (1 - hollow + hollow * np.exp((outward - 1) / rim))
        level = rng.lognormal(0, variety) * (-1 if rng.random() < reversed_share else 1)
        mine = depth > deepest[box]
        deepest[box][mine], labels[box][mine & (depth > 0)] = depth[mine], number
        light[box][mine] = (level * profile * (depth + 0.5).clip(0, 1))[mine]
    return light * _texture(rng, side, radius, is_round), labels


def _texture(rng: Generator, side: int, radius: float, is_round: bool) -> Array:
    """A factor on the objects' light: grain and, for some large ones, nucleoli and bright foci."""
    texture = np.ones((side, side), np.float32)
    is_rich = is_round and radius > 10 and rng.random() < 0.45
    for low, high in ((0.7, max(radius / 4, 1)), (0.6, 2.5)):
        if amount := up_to(rng, 1, 0.4) if is_rich else up_to(rng, 0.4, 0.3):
            grain = amount * _grain(rng, side, log_uniform(rng, low, high))
            texture *= np.exp(grain) if is_rich else (1 + grain).clip(0.15)
    for scale, change in ((0.16, -rng.uniform(0.4, 0.95)), (0.05, rng.uniform(0.5, 2.5))):
        if is_rich and rng.random() < 0.6:
            grain = _grain(rng, side, radius * scale * rng.uniform(0.5, 1.2))
            texture *= 1 + change * (2.5 * (grain - rng.uniform(1.2, 2))).clip(0, 1)
    return texture


def _dish(rng: Generator, side: int, has_dish: bool) -> Array:
    """How far each pixel lies inside a round or square dish, if there is one."""
    if not has_dish:
        return np.full((side, side), _NO_DISH)
    dy, dx = np.indices((side, side)) - rng.uniform(0.4, 0.6, (2, 1, 1)) * side
    reach = rng.uniform(0.36, 0.55) * side
    dishes: list[Shape] = [shapes.Circle(0, 0, reach), shapes.Rectangle(0, 0, reach, reach)]
    return dishes[int(rng.random() < 0.3)].depth(dx, dy)


def _recorded(rng: Generator, light: Array, radius: float) -> Array:
    """Through a random 8-bit camera, a photon counter, or a sensor with Gaussian noise."""
    sigma = log_uniform(rng, 0.01, min(0.12 + radius / 20, 1.0))
    kind, low = choose(rng, (12, "camera"), (10, "photons"), (5, "clean"), (73, "")), light.min()
    if kind == "camera":
        gain = 200 / max(np.ptp(light), 1.5)
        return record(20 + gain * (light - low), random_camera(rng, min(sigma, 0.15) * gain), rng)
    if kind == "photons":
        return np.asarray(
            rng.poisson((light - low + rng.uniform(0.02, 1)) / sigma**2).astype(np.uint32)
        )
    if kind == "clean":
        return light
    noise = rng.standard_normal(light.shape, np.float32)
    noise *= np.sqrt(1 + up_to(rng, 0.4, 3) * (light - low).clip(0, 1))
    image = light + sigma * faults.gaussian_blur(noise, rng, up_to(rng, 0.3, 1.2))
    black = (
        np.quantile(image, rng.uniform(0.01, 0.1)) + 2 * sigma if rng.random() < 0.1 else -np.inf
    )
    image = np.maximum(image, black, dtype=np.float32)
    if rng.random() < 0.12:  # steps that are coarser than the noise
        steps = image / min(sigma * rng.uniform(1, 6), 0.5) + rng.random()
        return np.asarray(np.rint(steps), np.int32)
    return np.asarray(image)


def object_field(seed: int, radius: float | None = None, side: int | None = None) -> ObjectField:
    """A field of objects of one kind, drawn at random.

    Fields vary in density and arrangement, in the objects' shape, texture and polarity, and in
    shading, blur, colour and noise. Some lie in a dish and some are empty.

    Args:
        seed: The same seed gives the same field.
        radius: The radius of a typical object, in pixels; from 2.5 to 60 unless stated.
        side: The side of the square picture; it suits the radius unless stated.
    """
    rng = np.random.default_rng(seed)
    radius = radius or log_uniform(rng, 2.5, 60)
    has_dish = 3 < radius < 20 and rng.random() < 0.13
    least = 256 if has_dish else 160  # a dish is larger than any object
    side = side or int(np.clip(rng.uniform(9, 24) * radius, least, max(320, 6 * radius)))
    room = _dish(rng, side, has_dish)
    light, labels = _objects(rng, radius, room)
    if not labels.any():  # an empty dish would look like one large object
        room = np.full_like(room, _NO_DISH)
    if glow := up_to(rng, 0.3, 0.5):
        light += glow * faults.gaussian_blur(light[None], rng, min(0.6 * radius, 12))[0]
    light *= choose(rng, (3, 1), (2, -1))
    wall = rng.uniform(-1, 1) * up_to(rng, 0.4, 2) * np.exp(-((room / rng.uniform(1, 4)) ** 2))
    light += wall + rng.uniform(-3, 3) * (0.5 - room).clip(0, 1)
    light = faults.gaussian_blur(light[None], rng, up_to(rng, 0.85, min(0.9 + radius / 12, 3)))
    light += up_to(rng, 0.4, 1.5) * faults.smooth_field(
        rng, labels.shape, side * rng.uniform(0.7, 2)
    )
    if texture := up_to(rng, 0.25, 0.08):
        light += texture * _grain(rng, side, log_uniform(rng, 1, 8))
    if rng.random() < 0.2:
        light = light * rng.permutation([1, *rng.uniform(-0.2, 1, 2)])[:, None, None]
    return ObjectField(_recorded(rng, light, radius), labels)
