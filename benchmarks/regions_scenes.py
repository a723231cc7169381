"""Drawn fields of objects whose outlines are known."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from graphvision import Array, read_image


def _shape(rng: np.random.Generator, u: Array, v: Array, parts: bool) -> Array:
    """An ellipse or, among parts, also a bar, rod, ring, cross or bracket; within the unit disc."""
    width = rng.uniform(0.2, 0.35)
    shapes = [
        np.hypot(u, v / rng.uniform(0.6, 1)) < 1,
        (abs(u) < 0.9) & (abs(v) < width),
        np.hypot((abs(u) - 0.65).clip(0), v) < width,
        abs(np.hypot(u, v) - 0.75) < 0.25,
        (np.minimum(abs(u), abs(v)) < width) & (np.maximum(abs(u), abs(v)) < 0.9),
        (np.maximum(abs(u), abs(v)) < 0.7) & (np.minimum(u, v) < 2 * width - 0.7),
    ]
    return shapes[rng.integers(len(shapes)) if parts else 0]


def field(seed: int, size: int = 256) -> tuple[Array, Array]:
    """A picture with unit noise and a shaded background, and its labels.

    Odd seeds give separate parts, and even ones cells that may touch. Radii differ by a factor
    of up to 4 within a field, and contrasts by up to 20. Half of the fields are dark on bright.
    """
    rng = np.random.default_rng(seed)
    parts = bool(seed % 2)
    y, x = np.mgrid[:size, :size]
    labels, light = np.zeros((size, size), np.int32), np.zeros((size, size))
    smallest, faintest = rng.uniform(4, 10) * (1 + parts), 2 ** rng.uniform(0.5, 5)
    spread, contrasts = rng.uniform(1, 4), 20 ** rng.uniform(-1, 1)
    placed = np.zeros((0, 3))
    for _ in range(60):
        row, column = rng.uniform(0, size, 2)
        radius, angle = smallest * spread ** rng.random(), rng.uniform(0, np.pi)
        room = np.hypot(placed[:, 0] - row, placed[:, 1] - column) / (placed[:, 2] + radius)
        if room.min(initial=9) < (1.1 if parts else 0.65):
            continue
        placed = np.r_[placed, [[row, column, radius]]]
        turned = (x - column + 1j * (y - row)) * np.exp(1j * angle) / radius
        inside = _shape(rng, turned.real, turned.imag, parts)
        labels[inside], light[inside] = len(placed), faintest * max(contrasts, 1) ** rng.random()
    light = ndimage.gaussian_filter(light, 0.5 * (smallest / 3) ** rng.random()) * rng.choice(
        [-1, 1]
    )
    shading = rng.uniform(0, 30) * np.cos(
        np.hypot(*(rng.uniform(0, size, 2) - np.dstack([y, x])).T) / 100
    )
    return rng.normal(light + shading), labels


def starved_field(seed: int) -> tuple[Array, Array]:
    """Like `field`, but the black level leaves only specks of the noise. Some are empty."""
    rng = np.random.default_rng(seed)
    labels = field(2 * seed)[1]
    labels *= labels <= rng.integers(8)
    light = ndimage.gaussian_filter(rng.uniform(10, 30, 9)[labels] * (labels > 0), 1)
    noise = ndimage.gaussian_filter(rng.normal(size=labels.shape), rng.uniform(0.3, 0.9))
    signal = light + noise / noise.std()
    return np.rint(2 * signal * (signal > rng.uniform(1.5, 3))), labels


def labelled(folder: Path) -> list[tuple[Array, Array]]:
    """The pictures in `folder/images` with their namesakes in `folder/labels`, by name."""
    return [
        (np.asarray(read_image(path)), np.asarray(read_image(folder / "labels" / path.name)))
        for path in sorted((folder / "images").iterdir())
    ]


def overlaps(found: Array, truth: Array) -> Array:
    """How many pixels each pair of labels shares."""
    shape = int(found.max()) + 1, int(truth.max()) + 1
    pairs = np.ravel_multi_index((found.ravel(), truth.ravel()), shape)
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)


def matched(found: Array, truth: Array) -> Array:
    """For the labels from 1 up, whether a true object shares over half of their union."""
    shared = overlaps(found, truth)
    hits: Array = (3 * shared > shared.sum(1, keepdims=True) + shared.sum(0))[1:, 1:].any(1)
    return hits
