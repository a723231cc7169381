"""How drawn cells look: stained for nuclei, cytoplasm or membranes, or unstained."""

from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults
from graphvision_nodes.scenes.cameras import choose, log_uniform

Stain: TypeAlias = Literal["cytoplasm", "membranes", "unstained"]


def blurred(plane: Array, sigma: float) -> Array:
    from scipy import ndimage

    return np.asarray(ndimage.gaussian_filter(plane.astype(np.float32), sigma, truncate=3))


def clouds(rng: Generator, side: int, scale: float) -> Array:
    """Smooth noise of unit variance."""
    smooth = blurred(rng.standard_normal((side, side), np.float32), scale)
    return np.asarray(smooth / smooth.std())


def _sometimes(rng: Generator, chance: float, largest: float) -> float:
    return rng.uniform(0, largest) * (rng.random() < chance)


class Specimen(NamedTuple):
    """The geometry that stains follow. Distances are in pixels.

    Attributes:
        radius: That of a typical nucleus.
        nuclei: 1 on a nucleus and 0 elsewhere.
        depth: The distance from the cell's outline; 0 outside cells.
        shore: The distance from the nearest pixel that no cell covers.
        central: From 1 at a nucleus to 0 far from all.
    """

    labels: Array
    radius: float
    nuclei: Array
    depth: Array
    shore: Array
    central: Array

    @classmethod
    def of(cls, labels: Array, nuclei: Array, radius: float) -> Self:
        from graphvision_nodes.ops.distances import depths

        central, on = np.exp(-depths(nuclei == 0) / radius), (nuclei > 0).astype(np.float32)
        return cls(labels, radius, on, depths(labels), depths(labels > 0), central)

    def by_cell(self, rng: Generator, spread: float) -> Array:
        """A random factor for each cell, and 0 outside them."""
        factors = rng.lognormal(0, spread, self.labels.max() + 1).astype(np.float32)
        return np.asarray(factors[self.labels] * (self.labels > 0))

    def rim(self, width: float) -> Array:
        """1 on the outermost pixels of each cell, fading inwards."""
        return np.asarray(np.exp(-(((self.depth - 1) / width) ** 2)) * (self.labels > 0))

    def contacts(self, width: float) -> Array:
        """The part of `rim` where two cells touch."""
        return np.asarray(self.rim(width) * (self.shore > self.depth + 0.5))


def granules(rng: Generator, side: int, share: float | Array, size: float) -> Array:
    """Specks of about unit height on this share of the pixels."""
    points = (rng.random((side, side)) < share) * rng.exponential(1, (side, side))
    return np.asarray(blurred(points, size) * 2 * np.pi * size**2)


def _texture(rng: Generator, cells: Specimen) -> Array:
    """A factor on a stain: mottling, and at times a network of fibres or vesicles."""
    side = len(cells.labels)
    mottled = sum(
        _sometimes(rng, 0.8, 0.45) * clouds(rng, side, log_uniform(rng, *scales))
        for scales in ((0.6, 2), (2, 9))
    )
    texture = np.exp(mottled)
    if fibres := _sometimes(rng, 0.2, 1.5):
        texture *= 1 + fibres * np.exp(-((clouds(rng, side, rng.uniform(1.5, 4)) / 0.25) ** 2))
    if vesicles := _sometimes(rng, 0.25, 3):
        share = log_uniform(rng, 0.002, 0.05) * (0.3 + cells.central)
        texture *= 1 + vesicles * granules(rng, side, share, rng.uniform(0.7, 1.4))
    return np.asarray(texture)


def _thickness(rng: Generator, cells: Specimen, thinnest: float) -> Array:
    """From flat cells with a step at the outline to domes with thin skirts."""
    rise = (cells.depth / (cells.radius * log_uniform(rng, 0.2, 1.5))).clip(0, 1)
    skirt, heap = log_uniform(rng, thinnest, 8 * thinnest), _sometimes(rng, 0.6, 0.9)
    return np.asarray((skirt + (1 - skirt) * rise) * (1 - heap + heap * cells.central))


def _cytoplasm(rng: Generator, cells: Specimen) -> Array:
    in_nucleus = choose(rng, (4, 1), (4, rng.uniform(0.1, 0.9)), (2, rng.uniform(1, 2)))
    light = _thickness(rng, cells, 0.125) * (1 + (in_nucleus - 1) * blurred(cells.nuclei, 0.8))
    light *= 1 - _sometimes(rng, 0.3, 0.7) * cells.contacts(1.2)
    light += _sometimes(rng, 0.15, 0.8) * cells.rim(1.5)
    return np.asarray(light * cells.by_cell(rng, rng.uniform(0.05, 0.8)) * _texture(rng, cells))


def _membranes(rng: Generator, cells: Specimen) -> Array:
    width, free = log_uniform(rng, 0.5, 2.5), choose(rng, (3, 1), (1, rng.uniform(0.15, 1)))
    lines = free * cells.rim(width) + (1 - free) * cells.contacts(width)
    lines *= np.exp(_sometimes(rng, 0.5, 0.9) * clouds(rng, len(lines), log_uniform(rng, 0.7, 6)))
    within = choose(rng, (1, 0), (3, log_uniform(rng, 0.03, 0.6)))
    light = lines + within * (1 - _sometimes(rng, 0.5, 1) * cells.nuclei)
    return np.asarray(light * cells.by_cell(rng, rng.uniform(0.05, 0.8)) * _texture(rng, cells))


def _fluorescence(rng: Generator, light: Array, radius: float) -> Array:
    """Through a lens with haze, on an uneven background, with photon noise and clipping."""
    side = len(light)
    light = light / (np.quantile(light[light > 0], 0.9) if light.any() else 1)
    light += _sometimes(rng, 0.15, 2) * granules(rng, side, 4e-4, rng.uniform(0.7, 2))
    # A stain also binds a little to the matrix, in patches.
    matrix = clouds(rng, side, rng.uniform(0.6, 1.5)) + clouds(rng, side, rng.uniform(4, 15))
    light += _sometimes(rng, 0.55, 0.05) * np.exp(0.8 * matrix)
    haze = _sometimes(rng, 0.7, 0.6) * blurred(light, radius * rng.uniform(0.5, 1.8))
    light = blurred(light, rng.uniform(0.4, 1.4))
    if rng.random() < 0.22:  # a detector that counts a few photons or ions, and often saturates
        counts = log_uniform(rng, 1.5, 12)
        return np.asarray(rng.poisson(light * counts).clip(0, counts * rng.uniform(1, 3) // 1 + 2))
    light += haze + _sometimes(rng, 0.75, 0.8)
    light *= np.exp(_sometimes(rng, 0.7, 0.35) * faults.smooth_field(rng, light.shape, 2 * side))
    photons = log_uniform(rng, 4, 600)
    image = rng.normal(rng.poisson(light * photons), _sometimes(rng, 0.7, 3)) / photons
    if rng.random() < 0.15:  # as when contrast is stretched for display
        image = image.clip(*np.quantile(image, [rng.uniform(0.2, 0.85), rng.uniform(0.97, 1)]))
    return np.asarray(image)


def _transmitted(rng: Generator, cells: Specimen) -> Array:
    """Phase contrast of either sign, defocused bright field or DIC, from the optical thickness."""
    side, inside = len(cells.labels), cells.labels > 0
    nuclei, around = blurred(cells.nuclei, 0.7), (0.25 + cells.central) * (1 - cells.nuclei)
    phase = _thickness(rng, cells, 0.06) * cells.by_cell(rng, rng.uniform(0.1, 0.5))
    # Well-spread cells are a mound around the nucleus, in a sheet so thin that little shows of it.
    sheet = (log_uniform(rng, 0.05, 0.8) * np.exp(0.6 * clouds(rng, side, 8))).clip(0, 1)
    mound = blurred(cells.nuclei, cells.radius * rng.uniform(0.4, 1)) * (cells.depth / 4).clip(0, 1)
    phase = sheet * phase + (1 - sheet) * 0.6 * mound
    phase *= 1 + rng.uniform(-0.25, 0.25) * nuclei - _sometimes(rng, 0.7, 0.8) * cells.contacts(1.3)
    detail = rng.uniform(0.01, 0.08) * clouds(rng, side, rng.uniform(0.6, 1.5)) * (0.4 + around)
    detail += _sometimes(rng, 0.8, 0.5) * granules(rng, side, 0.03 * around, 0.8)
    detail += _sometimes(rng, 0.8, 0.6) * granules(rng, side, 0.012 * nuclei, 1.3)
    ruffles = (0.5 + clouds(rng, side, 4)).clip(0) * cells.rim(1.5)
    phase += inside * detail + _sometimes(rng, 0.7, 0.15) * ruffles
    phase += _sometimes(rng, 0.6, 1) * granules(rng, side, 4e-4, rng.uniform(0.7, 1.8))
    phase -= _sometimes(rng, 0.5, 0.4) * cells.contacts(1.5) * (0.7 + clouds(rng, side, 8)).clip(0)
    phase = blurred(phase, rng.uniform(0.5, 1.1))
    halo, fringe = (phase - blurred(phase, s) for s in (log_uniform(rng, 2.5, 10), 1.5))
    relief = np.tensordot(rng.normal(0, 1.5, 2), np.gradient(phase), 1)
    image = choose(rng, (5, halo + _sometimes(rng, 0.6, 2) * fringe), (2, fringe), (1.5, relief))
    image = (image + _sometimes(rng, 0.3, 0.15) * relief) * rng.choice([-1, 1])
    image /= image[inside].std() if inside.any() else 1
    image += _sometimes(rng, 0.7, 2) * faults.smooth_field(rng, image.shape, 2 * side)
    image += _sometimes(rng, 0.5, 0.2) * clouds(rng, side, log_uniform(rng, 1, 10))
    return np.asarray(rng.normal(image, log_uniform(rng, 0.07, 0.45)))


def body(rng: Generator, cells: Specimen, stain: Stain, uptake: Array) -> Array:
    """A picture of the cells' bodies. `uptake` is a factor on a fluorescent stain."""
    if stain == "unstained":
        return _transmitted(rng, cells).astype(np.float32)
    light = (_cytoplasm if stain == "cytoplasm" else _membranes)(rng, cells)
    return _fluorescence(rng, light * uptake, cells.radius).astype(np.float32)


def nuclear(rng: Generator, nuclei: Array) -> Array:
    """A picture of numbered nuclei under a DNA stain."""
    from graphvision_nodes.ops.distances import depths

    levels = rng.lognormal(0, 0.25, nuclei.max() + 1)[nuclei] * (depths(nuclei) / 2).clip(0, 1)
    light = blurred(levels * rng.lognormal(0, 0.3, nuclei.shape), 0.9)
    return rng.normal(light, 0.03).astype(np.float32)
