"""Drawn colonies of bacteria, in phase contrast, bright field or fluorescence."""

import math

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults, shapes
from graphvision_nodes.scenes.cameras import choose, log_uniform, up_to
from graphvision_nodes.scenes.objects import ObjectField
from graphvision_nodes.scenes.stains import blurred, clouds

_TRIES = 12  # for each cell that is wanted


def _colonies(rng: Generator, side: int, radius: float) -> tuple[Array, Array]:
    """Labels, and the depth as a share of the radius. A cell lies beside or behind another."""
    labels, depths = np.zeros((side, side), np.int32), np.zeros((side, side), np.float32)
    length = radius * choose(rng, (1, 0.3), (7, rng.uniform(1, 4.5)), (1, rng.uniform(5, 9)))
    count = math.ceil(rng.uniform(0.05, 0.9) * side**2 / (4 * radius * (length + radius)))
    alone, bend = choose(rng, (5, 0.01), (2, 0.2), (1, 1)), up_to(rng, 0.6, 0.12)
    cells: list[tuple[complex, complex, float]] = []
    for _ in range(_TRIES * min(count, 250)):
        half, width = length * rng.uniform(0.55, 1.45), radius * rng.lognormal(0, 0.06)
        centre, way = complex(*rng.uniform(0, side, 2)), np.exp(2j * np.pi * rng.random())
        if cells and rng.random() > alone:
            other, along, its_half = cells[int(len(cells) * rng.random() ** 0.6)]
            way = along * np.exp(1j * rng.normal(0, choose(rng, (3, 0.08), (1, 0.5))))
            behind = along * (its_half + 0.9 * radius) + way * (half + 0.9 * radius)
            beside = along * complex(rng.normal(0, 0.6 * its_half), 1.95 * radius)
            centre = other + rng.choice([-1, 1]) * choose(rng, (2, behind), (3, beside))
        if not (0 <= min(centre.real, centre.imag) <= max(centre.real, centre.imag) < side):
            continue
        if labels[int(centre.imag), int(centre.real)]:
            continue
        reach = half + width + 2
        box = tuple(
            slice(max(int(c - reach), 0), min(int(c + reach), side))
            for c in (centre.imag, centre.real)
        )
        y, x = np.ogrid[box]
        u, v = shapes.rotated(x - centre.real, y - centre.imag, -np.angle(way))
        v = v + rng.normal(0, bend) * u**2 / reach
        depth = 1 - np.hypot((abs(u) - half).clip(0), v) / width
        if np.minimum(depth, depths[box]).max() > 0.22:
            continue
        mine = depth > depths[box]
        cells.append((centre, way, half))
        labels[box][mine], depths[box][mine] = len(cells), depth[mine]
        if len(cells) == count:
            break
    return labels, depths


def bacteria(seed: int, side: int = 176) -> ObjectField:
    """Rods or cocci of one species, singly and in tightly packed colonies."""
    rng = np.random.default_rng([seed, *b"bacteria"])
    radius = log_uniform(rng, 2.2, 9)
    labels, depth = _colonies(rng, side, radius)
    levels = rng.lognormal(0, up_to(rng, 0.7, 0.3), labels.max() + 1)[labels]
    grain = 1 + up_to(rng, 0.6, 0.25) * clouds(rng, side, radius * rng.uniform(0.3, 0.8))
    thickness = np.sqrt(depth * (2 - depth)) * levels * grain
    wall = np.exp(-((depth / 0.3) ** 2)) * (labels > 0) * levels + up_to(rng, 1, 0.5) * thickness
    focus = max(radius * rng.uniform(0.15, 0.5), 0.6)
    sharp = blurred(thickness, focus)
    halo = blurred(thickness, radius * rng.uniform(1, 5)) * rng.uniform(0.5, 1.3)
    relief = np.tensordot(rng.normal(0, focus, 2), np.gradient(sharp), 1)
    fringes = (
        rng.choice([-1, 1]) * (sharp - blurred(sharp, 1.5 * focus)) + up_to(rng, 0.5, 1) * relief
    )
    glow = blurred(choose(rng, (2, thickness), (1, wall)), focus) + up_to(rng, 0.7, 0.7) * halo
    light = choose(rng, (9, halo - sharp), (5, fringes), (5, glow))
    light /= np.ptp(light) or 1
    light += up_to(rng, 0.6, 0.04) * clouds(rng, side, log_uniform(rng, 1, 12))
    light += up_to(rng, 0.5, 0.3) * faults.smooth_field(rng, light.shape, 2 * side)
    noise = clouds(rng, side, up_to(rng, 0.4, 1)) * log_uniform(rng, 0.008, 0.09)
    return ObjectField((light + noise)[None].astype(np.float32), labels)
