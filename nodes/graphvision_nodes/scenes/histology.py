"""Sections of tissue under haematoxylin and eosin: drawn ones, and real ones stained anew."""

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults, shapes
from graphvision_nodes.scenes.arrangements import scattered
from graphvision_nodes.scenes.cameras import choose, log_uniform, up_to
from graphvision_nodes.scenes.objects import ObjectField
from graphvision_nodes.scenes.stains import blurred, clouds, granules

# Optical densities in red, green and blue (Ruifrok and Johnston, 2001), and what neither explains.
_DYES = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]], np.float32)


def _scanned(rng: Generator, amounts: Array) -> Array:
    """8-bit colours from the amount of each dye, with a laboratory's own hues, lamp and scanner."""
    dyes = abs(_DYES + rng.normal(0, [[0.09], [0.11], [0.05]], (3, 3))).astype(np.float32)
    lamp = rng.uniform(215, 255) * np.exp(-abs(rng.normal(0, 0.04, (3, 1, 1))))
    light = lamp * np.exp(-np.tensordot(dyes.T, amounts, 1))
    light = faults.gaussian_blur(light.astype(np.float32), rng, up_to(rng, 0.5, 1.3))
    light = faults.sharpening(light, rng, up_to(rng, 0.3, 1.2))
    light = faults.gaussian_noise(light, rng, up_to(rng, 0.7, 5))
    if rng.random() < 0.4:
        light = faults.compression(light, rng, int(rng.integers(50, 95)))
    return faults.as_bytes(light)


def restained(rng: Generator, colours: Array) -> Array:
    """An 8-bit section, (3, H, W), with more or less of each dye, and with other hues."""
    white = np.quantile(colours[:, ::4, ::4], 0.995, (1, 2), keepdims=True).astype(np.float32)
    blue, pink, rest = np.tensordot(np.linalg.inv(_DYES.T), np.log(white / colours.clip(1)), 1)
    # Haematoxylin stains the cytoplasm too, by an amount that varies widely.
    blue = blue * log_uniform(rng, 0.55, 2.4) + up_to(rng, 0.6, 0.6) * (pink + rest).clip(0)
    gain = log_uniform(rng, 0.4, 3)
    pink = gain * pink + up_to(rng, 0.4, 0.6) * np.tanh(6 * (blue + pink + rest)).clip(0)
    return _scanned(rng, np.array([blue, pink, rest * min(gain, 1) * rng.uniform(0, 1.3)]))


def _ridges(rng: Generator, side: int, scale: float, width: float) -> Array:
    return np.asarray(np.exp(-((clouds(rng, side, scale) / width) ** 2)))


def _fibres(rng: Generator, side: int, turn: float) -> Array:
    """Wavy streaks of unit variance that run in about one direction."""
    from scipy import ndimage

    streaks = rng.standard_normal((side // 8, side), np.float32)
    streaks = blurred(streaks, rng.uniform(0.7, 2))
    y, x = np.indices((side, side))
    along, across = shapes.rotated(x, y, turn)
    across = across + rng.uniform(1, 7) * clouds(rng, side, rng.uniform(7, 20))
    places = along / rng.uniform(6, 20), across
    return np.asarray(ndimage.map_coordinates(streaks / streaks.std(), places, None, 1, "reflect"))


def _nuclei(rng: Generator, kinds: Array, radius: float, turn: float) -> tuple[Array, Array]:
    """Labels and haematoxylin. `kinds` is 0 in holes, 1 in stroma and 2 in epithelium."""
    side = len(kinds)
    count = int(rng.uniform(0.15, 0.75) * side**2 / (np.pi * radius**2)) + 1
    radii = radius * rng.lognormal(0, rng.uniform(0.1, 0.3), count)
    y, x = (
        axis + radius * rng.uniform(0.03, 0.13) * clouds(rng, side, 0.5 * radius)
        for axis in np.indices((side, side), np.float32)
    )
    grain = np.exp(rng.uniform(0.08, 0.4) * clouds(rng, side, rng.uniform(0.6, 1.6)))
    nucleoli = up_to(rng, 0.7, 1.5) * granules(rng, side, 0.4 / radius**2, radius / 8)
    labels, dye = np.zeros((side, side), np.int32), np.zeros((side, side), np.float32)
    deepest, in_stroma = np.full((side, side), -0.5), log_uniform(rng, 0.15, 1)
    pale, length, density = up_to(rng, 0.7, 0.85), rng.uniform(1.1, 2.2), rng.uniform(0.35, 1.1)
    places = scattered(rng, side, radii, rng.uniform(0.75, 1.15))
    for number, (left, top, size) in enumerate(places.tolist(), 1):
        kind = kinds[int(top), int(left)]
        if kind == 0 or (kind == 1 and rng.random() > in_stroma):
            continue
        ratio, hollow, level = length ** rng.random(), pale * rng.uniform(0.4, 1), density
        if kind == 1:  # a lymphocyte or a fibroblast
            size, ratio = choose(rng, (1, (0.62 * size, 1.15)), (1, (0.7 * size, 4 * rng.random())))
            ratio, hollow, level = max(ratio, 1), 0.2 * rng.random(), rng.uniform(0.7, 1.6)
        box = tuple(
            slice(max(int(c - 2.2 * size), 0), int(c + 2.2 * size + 3)) for c in (top, left)
        )
        axes = size * ratio**0.5, size / ratio**0.5
        shape = shapes.Ellipse(0, 0, *axes, turn + rng.normal(0, 2 / ratio**1.5))
        depth = shape.depth(x[box] - left, y[box] - top)
        body = 1 - hollow + hollow * np.exp(-depth.clip(0) / (0.13 * size + 0.4))
        body = level * rng.lognormal(0, 0.25) * (body * grain[box] + nucleoli[box])
        dye[box] = np.maximum(dye[box], body * (depth + 0.5).clip(0, 1)) + 0.3 * np.minimum(
            dye[box], body * (depth > 0)
        )
        mine = depth > deepest[box]
        deepest[box][mine], labels[box][mine & (depth > 0)] = depth[mine], number
    return labels, dye


def tissue_section(seed: int, side: int = 192) -> ObjectField:
    """Nuclei in epithelium and stroma, among holes, clefts and red blood cells."""
    rng = np.random.default_rng([seed, *b"tissue"])
    radius, turn = log_uniform(rng, 4.5, 17), rng.uniform(0, np.pi)
    sheet = (clouds(rng, side, 3 * radius) + rng.uniform(-1, 1.5) > 0).astype(np.float32)
    holes = clouds(rng, side, radius * log_uniform(rng, 0.5, 3)) + 0.1 * clouds(rng, side, 1.5)
    solid = (6 * (rng.uniform(0.3, 2.8) - holes)).clip(0, 1)
    labels, nuclear = _nuclei(rng, (solid > 0.5) * (1 + sheet), radius, turn)
    sheet, inside = blurred(sheet, 1.5), blurred(labels > 0, 0.7)
    fibres = (1 + rng.uniform(0.2, 0.7) * _fibres(rng, side, turn)).clip(0)
    cytoplasm = np.exp(
        sum(up_to(rng, 0.9, 0.35) * clouds(rng, side, s) for s in (0.9, radius / 3, radius))
    )
    cytoplasm *= 1 + rng.uniform(-0.7, 1) * _ridges(rng, side, radius, 0.12)
    cytoplasm *= 1 - up_to(rng, 0.35, 1) * (3 * blurred(inside, radius / 4)).clip(0, 1)
    solid *= (1 - inside) * (1 - up_to(rng, 0.5, 1) * _ridges(rng, side, 2.5 * radius, 0.1))
    pink = solid * (sheet * cytoplasm * rng.uniform(0.1, 0.7) + (1 - sheet) * fibres * rng.random())
    blue = solid * (sheet * cytoplasm * rng.uniform(0.08, 0.5) + (1 - sheet) * fibres * 0.12)
    blue *= np.median(nuclear[labels > 0]) if labels.any() else 1
    blood = up_to(rng, 0.35, 1.5) * (clouds(rng, side, 0.4 * radius) > rng.uniform(1.5, 2.5))
    pink += (1 - inside) * blood + inside * rng.uniform(0.05, 0.5)
    amounts = np.array([blue + nuclear, pink, pink * up_to(rng, 0.5, 0.4)], np.float32)
    amounts = faults.gaussian_blur(amounts * log_uniform(rng, 0.6, 1.6), rng, rng.uniform(0.5, 1.1))
    return ObjectField(_scanned(rng, amounts), labels)
