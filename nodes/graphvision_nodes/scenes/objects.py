"""Drawn fields of objects with their labels, of many sizes, shapes and densities."""

import math
from typing import NamedTuple

import numpy as np

from graphvision import Array

SMALLEST_RADIUS, LARGEST_RADIUS = 2.3, 48.0
_MOST_OBJECTS = 700


class ObjectField(NamedTuple):
    """A picture, (H, W) or (H, W, 3), and the number of the object at each pixel."""

    image: Array
    labels: Array


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _sometimes(rng: np.random.Generator, chance: float, largest: float) -> float:
    return rng.uniform(0, largest) if rng.random() < chance else 0.0


def _grain(rng: np.random.Generator, side: int, scale: float) -> Array:
    """Smooth noise of unit variance."""
    from scipy import fft, ndimage

    spectrum = ndimage.fourier_gaussian(fft.rfft2(rng.normal(size=(side, side))), scale, side)
    grain: Array = fft.irfft2(spectrum, (side, side))
    grain /= grain.std()
    return grain


def _lattice(rng: np.random.Generator, side: int, spacing: float) -> Array:
    """Centres on a square or hexagonal grid, which may be turned."""
    count = math.ceil(side / spacing)
    rows, columns = np.mgrid[-count : count + 1, -count : count + 1].reshape(2, -1)
    step = 1j if rng.random() < 0.6 else np.exp(1j * np.pi / 3)
    points = (columns + rows * step) * spacing * np.exp(1j * _sometimes(rng, 0.5, np.pi))
    points += complex(*rng.uniform(0.4, 0.6, 2)) * side
    centres = np.column_stack([points.imag, points.real])
    margin = _sometimes(rng, 0.5, side / 4)
    return centres[((centres > margin) & (centres < side - margin)).all(1)]


def _scattered(rng: np.random.Generator, side: int, radii: Array, spacing: float) -> Array:
    """Rows of y, x and radius, placed at random or in colonies with at most a little overlap."""
    placed = np.empty((0, 3))
    colonies = rng.random() < 0.25
    for radius in radii:
        tries = rng.uniform(0, side, (30, 2))
        if colonies and len(placed) and rng.random() < 0.93:
            beside = placed[rng.integers(len(placed), size=30)]
            turn = rng.uniform(0, 2 * np.pi, (30, 1)) + np.array([0, np.pi / 2])
            tries = beside[:, :2] + np.sin(turn) * 1.02 * spacing * (beside[:, 2:] + radius)
        distance = np.linalg.norm(tries[:, None] - placed[:, :2], axis=2)
        free = (distance >= spacing * (placed[:, 2] + radius)).all(1)
        if free.any():
            placed = np.vstack([placed, [*tries[free.argmax()], radius]])
    return placed


def _layout(rng: np.random.Generator, side: int, radius: float, spacing: float) -> Array:
    kind = rng.choice(["empty", "array", "sparse", "dense"], p=[0.07, 0.13, 0.42, 0.38])
    if kind == "empty":
        return np.empty((0, 3))
    if kind == "array":
        centres = _lattice(rng, side, 2 * radius * (max(spacing, 1) + rng.uniform(0, 0.9)))
        return np.column_stack([centres, np.full(len(centres), radius)])
    cover = _log_uniform(rng, 0.002, 0.3) if kind == "sparse" else rng.uniform(0.3, 1.2)
    count = min(math.ceil(cover * side**2 / (np.pi * radius**2)), _MOST_OBJECTS)
    radii = radius * np.exp(rng.normal(0, _sometimes(rng, 0.75, 0.4), count))
    return _scattered(rng, side, np.sort(radii.clip(2, 1.3 * radius))[::-1], spacing)


def _relative_radius(rng: np.random.Generator, shape: str, offsets: Array, stretch: float) -> Array:
    """0 at an object's centre and 1 on its outline, from complex offsets in units of its radius."""
    turned = offsets * np.exp(1j * rng.uniform(0, 2 * np.pi) * (rng.random() < 0.8))
    stretch **= rng.uniform(0.5, 1)
    along, across = turned.real, turned.imag * stretch
    relative, angle = np.hypot(along, across), np.arctan2(across, along)
    if shape == "box":
        relative = 1.2 * np.maximum(abs(along), abs(across))
    elif shape == "polygon":
        wedge = 2 * np.pi / rng.choice([3, 5, 6])
        relative *= np.cos(angle % wedge - wedge / 2) / math.cos(wedge / 2) / 1.1
    elif shape == "rod":
        relative = np.hypot((abs(along) * stretch - stretch + 1).clip(0), across)
    elif shape == "blob":
        waves = np.arange(2, 6)[:, None, None]
        heights, phases = rng.uniform(0, 0.3, waves.shape) / waves, rng.uniform(0, 7, waves.shape)
        relative /= 1 + (heights * np.cos(waves * angle + phases)).sum(0)
    return np.asarray(relative)


def _objects(rng: np.random.Generator, side: int, radius: float, room: Array) -> ObjectField:
    """The light of the objects whose centres lie in `room`, at a contrast of about 1."""
    shapes = ["disc", "ellipse", "blob", "box", "polygon", "rod", "ring"]
    shape = rng.choice(shapes if radius > 5 else shapes[:4], p=None)
    stretch = {"disc": 1, "ring": 1, "polygon": 1, "rod": 3}.get(shape, rng.uniform(1, 1.8))
    size = radius * math.sqrt(stretch)
    is_round = shape in shapes[:3]
    spacing = rng.uniform(0.8 if is_round else 1.05, 1.3)
    variety, dome = _sometimes(rng, 0.7, 0.55), _sometimes(rng, 0.7 if is_round else 0.2, 0.6)
    hollow = _sometimes(rng, 0.2 * is_round * (radius > 6), 0.8)
    hole = rng.uniform(0.3, 0.65) if shape == "ring" else 0.0
    rim = rng.uniform(0.08, 0.25)
    labels, light = np.zeros((side, side), np.int32), np.zeros((side, side))
    nearest = np.full((side, side), np.inf)
    for number, (y, x, own) in enumerate(_layout(rng, side, size, spacing), 1):
        if room[int(np.clip(y, 0, side - 1)), int(np.clip(x, 0, side - 1))] < own:
            continue
        rows, columns = (
            np.arange(max(int(at - 1.6 * own - 2), 0), min(int(at + 1.6 * own + 3), side))
            for at in (y, x)
        )
        window = np.ix_(rows, columns)
        offsets = (columns - x + 1j * (rows[:, None] - y)) / own
        relative = _relative_radius(rng, shape, offsets, stretch)
        depth = np.minimum(1 - relative, relative - hole if hole else 1) * own / math.sqrt(stretch)
        inner = relative.clip(0, 1)
        profile = (1 - dome * inner**2) * (1 - hollow + hollow * np.exp((inner - 1) / rim))
        level = math.exp(rng.normal(0, variety)) * profile * (depth + 0.5).clip(0, 1)
        mine = (relative < nearest[window]) & (depth > -0.5)
        nearest[window] = np.where(mine, relative, nearest[window])
        labels[window] = np.where(mine & (depth > 0), number, labels[window])
        light[window] = np.where(mine, level, light[window])
    for scale in (_log_uniform(rng, 0.7, max(radius / 4, 1)), _log_uniform(rng, 0.7, 3)):
        light *= (1 + _sometimes(rng, 0.45, 0.28) * _grain(rng, side, scale)).clip(0.15)
    if radius > 9 and rng.random() < 0.25:  # nucleoli, or bright foci
        spots = (_grain(rng, side, radius * rng.uniform(0.05, 0.15)) - 1.4).clip(0, 0.5)
        light *= 1 + spots * rng.uniform(-1.6, 3)
    return ObjectField(light, labels)


def _dish(rng: np.random.Generator, side: int, radius: float) -> Array:
    """How far each pixel lies inside a round or square dish; infinite if there is none."""
    if radius > side / 12 or rng.random() > 0.2:
        return np.full((side, side), np.inf)
    y, x = np.indices((side, side)) - rng.uniform(0.4, 0.6, (2, 1, 1)) * side
    distance = np.hypot(y, x) if rng.random() < 0.7 else np.maximum(abs(y), abs(x))
    room: Array = rng.uniform(0.33, 0.55) * side - distance
    return room


def object_field(seed: int, radius: float | None = None, side: int | None = None) -> ObjectField:
    """A field of objects of one kind, drawn at random.

    Fields vary in density and arrangement, in the objects' shape, texture and polarity, and in
    shading, blur, colour and noise. Some lie in a dish and some are empty.

    Args:
        seed: The same seed gives the same field.
        radius: Of a typical object, in pixels; from 2.3 to 48 unless stated.
        side: Of the square picture; it suits the radius unless stated.
    """
    from scipy import ndimage

    rng = np.random.default_rng(seed)
    radius = radius or _log_uniform(rng, SMALLEST_RADIUS, LARGEST_RADIUS)
    side = side or int(np.clip(rng.uniform(9, 20) * radius, 160, max(384, 6 * radius)))
    room = _dish(rng, side, radius)
    light, labels = _objects(rng, side, radius, room)
    light += _sometimes(rng, 0.3, 0.5) * ndimage.uniform_filter(light, int(2 * radius))
    light *= rng.choice([1, -1], p=[0.6, 0.4])
    wall = rng.uniform(-1, 1) * _sometimes(rng, 0.4, 2) * np.exp(-((room / rng.uniform(1, 4)) ** 2))
    light += wall + rng.uniform(-3, 3) * (0.5 - room).clip(0, 1)
    light = ndimage.gaussian_filter(light, _sometimes(rng, 0.85, min(0.9 + radius / 12, 3)))
    light += _sometimes(rng, 0.4, 0.6) * _grain(rng, side, side * rng.uniform(0.15, 0.3))
    light += _sometimes(rng, 0.25, 0.08) * _grain(rng, side, _log_uniform(rng, 1, 8))
    tint = np.ones(1) if rng.random() < 0.8 else rng.uniform(-0.2, 1, 3) + np.eye(3)[seed % 3] / 2
    sigma = _log_uniform(rng, 0.01, min(0.12 + radius / 14, 1.2)) * (rng.random() < 0.95)
    noise = rng.normal(size=(side, side, len(tint)))
    noise = ndimage.gaussian_filter(noise, _sometimes(rng, 0.25, 0.9), axes=(0, 1))
    noise *= np.sqrt(1 + _sometimes(rng, 0.4, 3) * (light - light.min()).clip(0, 1))[..., None]
    image = light[..., None] * tint + sigma * noise
    if rng.random() < 0.1:  # a background that the camera clips
        image = np.maximum(image, np.quantile(image, 0.01) + 2 * sigma)
    return ObjectField((1000 + 100 * image).squeeze().astype(np.float32), labels)
