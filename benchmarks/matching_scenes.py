"""Scenes of loose parts with known poses, for the matching benchmarks.

Each seed draws its own family of shapes, size, noise, blur, background and manufacturing error.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.measure import points_in_poly

from graphvision import Array, Table

SHAPE = (400, 520)
_FINE = 4  # samples a pixel, each way


class Scene(NamedTuple):
    image: Array
    template: Array
    poses: Array  # rows of x, y, degrees and the share of the outline that is in view


def random_shape(rng: np.random.Generator, family: int, radius: float) -> Array:
    """Corners, as complex numbers, of a polygon (0), a smooth blob (1) or a stepped plate (2)."""
    if family == 0:
        gaps = rng.uniform(1, 3, rng.integers(5, 13))
        return (
            radius
            * rng.uniform(0.4, 1, len(gaps))
            * np.exp(2j * np.pi * gaps.cumsum() / gaps.sum())
        )
    if family == 1:
        around, orders = np.linspace(0, 2 * np.pi, 120, endpoint=False), np.arange(2, 7)[:, None]
        waves = rng.normal(0, 0.3 / orders) * np.cos(orders * around + rng.uniform(0, 7, (5, 1)))
        radii = np.exp(waves.sum(0))
        return radius * radii / radii.max() * np.exp(1j * around)
    x, y = rng.uniform(0.45, 0.72, 2)
    a, b, c, d = rng.uniform(0.25, 0.8, 4) * [x, y, x, y]
    xs = np.array([-x, x, x, x - a, x - a, c - x, c - x, -x])
    ys = np.array([-y, -y, y - b, y - b, y, y, y - 1.5 * d, y - 1.5 * d])
    return radius * (xs + 1j * ys)


def paint(image: Array, corners: Array, grey: float) -> None:
    """Lay a polygon on the image, with each pixel weighted by how much of it is covered."""
    top, left = max(int(corners.imag.min()), 0), max(int(corners.real.min()), 0)
    window = image[top : int(corners.imag.max()) + 2, left : int(corners.real.max()) + 2]
    height, width = window.shape
    fine = (corners - complex(left, top) + (0.5 + 0.5j)) * _FINE - (0.5 + 0.5j)
    start, end = fine, np.roll(fine, 1)
    rows = np.arange(height * _FINE)[:, None]
    row, side = np.nonzero((start.imag <= rows) != (end.imag <= rows))
    run = (end - start)[side]
    column = np.ceil(start.real[side] + (row - start.imag[side]) * run.real / run.imag)
    crossings = np.zeros((height * _FINE, width * _FINE + 1), np.uint8)
    np.add.at(crossings, (row, column.clip(0, width * _FINE).astype(int)), 1)
    mask = crossings.cumsum(1, np.uint8)[:, :-1] & 1
    window += mask.reshape(height, _FINE, width, _FINE).mean((1, 3)) * (grey - window)


def picture_of(corners: Array) -> Array:
    half = int(abs(corners).max()) + 8
    template = np.full((2 * half + 1, 2 * half + 1), 50.0)
    paint(template, corners + complex(half, half), 210)
    return np.rint(template).astype(np.uint8)


def scene(seed: int) -> Scene:
    """Up to six copies of a part, none in every fifth scene, among others of the same family."""
    rng = np.random.default_rng(seed)
    family, radius = seed % 3, rng.uniform(24, 55)
    part = random_shape(rng, family, radius)
    error = rng.choice([0, 0, 0.015])
    texture = ndimage.gaussian_filter(rng.normal(size=SHAPE), rng.uniform(1.5, 5))
    image = 125 + rng.choice([0, 0, 12]) * texture / texture.std()
    backlit = rng.random() < 0.15
    copies = 6 if seed % 5 else 0
    poses, rims = [], []
    for wanted in rng.permutation(int(28_000 / radius**2) + 6) < copies:
        place, degrees = complex(*rng.uniform(0, SHAPE[::-1])), rng.uniform(-180, 180)
        shape = part if wanted else random_shape(rng, family, radius)
        shape = shape + complex(*rng.normal(0, error, 2)) * shape.conj()  # a slight squeeze
        corners = place + shape * np.exp(-1j * np.radians(degrees))
        grey = 20 if backlit else 125 + rng.choice([-1, 1]) * rng.uniform(25, 110)
        paint(image, corners, grey if wanted or rng.random() > 0.1 else 125)  # or like the ground
        vertices = np.column_stack([corners.real, corners.imag])
        rims = [rim[~points_in_poly(rim, vertices)] for rim in rims]
        if wanted:
            poses.append((place.real, place.imag, degrees))
            rims.append(_rim_in_frame(corners))
    image = ndimage.gaussian_filter(image, rng.uniform(0.4, 1.1))
    image += rng.normal(0, rng.uniform(2, 14), SHAPE)
    truth = np.column_stack([np.reshape(poses, (-1, 3)), [len(rim) / 200 for rim in rims]])
    return Scene(np.rint(image).clip(0, 255).astype(np.uint8), picture_of(part), truth)


def _rim_in_frame(corners: Array) -> Array:
    ring = np.append(corners, corners[0])
    along = np.append(0, abs(np.diff(ring)).cumsum())
    points = np.interp(np.arange(200) / 200 * along[-1], along, ring)
    rim = np.column_stack([points.real, points.imag])
    return rim[((rim > 0) & (rim < SHAPE[::-1])).all(1)]


def pose_rows(table: Table) -> Array:
    return np.column_stack([table["x"], table["y"], table["angle"]])


def agreement(found: Array, truth: Array) -> Array:
    """(found, true): whether two poses lie within 3 pixels and 5 degrees of each other."""
    x, y, angle = np.moveaxis(found[:, None, :3] - truth[:, :3], -1, 0)
    close: Array = (np.hypot(x, y) < 3) & (abs((angle + 180) % 360 - 180) < 5)
    return close


def tally(found: Array, truth: Array) -> Array:
    """Hits, false rows and misses. A part less than half in view may be reported or not."""
    matched, required = agreement(found, truth).any(0), truth[:, 3] >= 0.5
    return np.array([sum(matched & required), len(found) - sum(matched), sum(~matched & required)])


def f_measure(counts: Array) -> float:
    hits, false, missed = counts
    return float(2 * hits / (2 * hits + false + missed))
