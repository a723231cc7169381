"""Drawn volumes: solids that hide each other, and nuclei, as a microscope would record them."""

from typing import NamedTuple

import numpy as np

from graphvision import Array, Image


class Solids(NamedTuple):
    """A drawn z-stack with its truth.

    Attributes:
        surfaces: The voxels that a surface passes through, one thick along its nearest axis.
        regions: 0 for the background, and a number for each solid.
    """

    image: Image
    surfaces: Array
    regions: Array


class _Space:
    """A volume to paint in. Lengths are in pixels, and planes are `z_step` apart."""

    def __init__(self, shape: tuple[int, int, int], z_step: float, level: float) -> None:
        self.steps = np.array([z_step, 1, 1])
        self.light = np.full(shape, level, np.float32)
        self.surfaces, self.regions = np.zeros(shape, bool), np.zeros(shape, np.int32)

    @property
    def size(self) -> Array:
        return np.asarray(self.light.shape * self.steps)

    def paint(self, kind: str, centre: Array, radii: Array, turn: Array, level: float) -> None:
        """Add an "ellipsoid", a "box" or a "cylinder" in front of what is there."""
        reach = np.linalg.norm(radii) + 2 * self.steps
        starts = np.floor((centre - reach) / self.steps).astype(int).clip(0)
        stops = np.minimum(np.ceil((centre + reach) / self.steps).astype(int), self.light.shape)
        box = tuple(map(slice, starts, stops))
        offsets = np.moveaxis(np.mgrid[box], 0, -1) * self.steps - centre
        along = np.moveaxis(abs(offsets @ turn) / radii, -1, 0).astype(np.float32)
        if kind == "cylinder":
            along = np.stack([np.hypot(along[0], along[1]), along[2]])
        inside = 1 - (np.linalg.norm(along, axis=0) if kind == "ellipsoid" else along.max(0))
        depth = inside / np.abs(np.gradient(inside)).max(0).clip(1e-6)  # in voxels
        self.light[box] += (depth + 0.5).clip(0, 1) * (level - self.light[box])
        self.surfaces[box] = np.where(depth > -0.5, depth <= 0.5, self.surfaces[box])
        self.regions[box][depth > 0] = self.regions.max() + 1

    def recorded(self, blur: Array, noise: float, rng: np.random.Generator) -> Solids:
        from graphvision_nodes.ops.filters import gaussian

        samples = gaussian(self.light, list(blur / self.steps))
        samples += noise * rng.standard_normal(samples.shape, np.float32)
        image = Image.convert((samples + 100).round().clip(0).astype(np.uint16)[..., None])
        image = image.with_scale("1um", f"{self.steps[0]}um")
        return Solids(image, self.surfaces, self.regions)


def _random_turn(rng: np.random.Generator) -> Array:
    return np.linalg.qr(rng.normal(size=(3, 3)))[0]


def solids(
    seed: int, side: int = 64, z_step: float | None = None, noise: float | None = None
) -> Solids:
    """Ellipsoids, boxes and cylinders at levels from 0 to 200, on a gently shaded background.

    Args:
        side: The side of the cube that they fill, in pixels.
        z_step: The distance between planes in pixels; from 1 to 3 unless stated.
        noise: The noise's standard deviation; from 3 to 50 unless stated.
    """
    rng = np.random.default_rng(seed)
    z_step, noise = z_step or rng.choice([1, 1, 1.5, 2, 3]), noise or 3 + 47 * rng.random() ** 1.3
    space = _Space((round(side / z_step), side, side), z_step, rng.uniform(0, 200))
    for _ in range(round(side**3 / rng.uniform(15_000, 50_000)) + 2):
        radii = rng.uniform(5, 20) * rng.uniform(0.6, 1.3, 3)
        kind, centre = rng.choice(["ellipsoid", "box", "cylinder"]), rng.random(3) * space.size
        space.paint(kind, centre, radii, _random_turn(rng), rng.uniform(0, 200))
    slopes = rng.normal(0, 0.3, 3) * space.steps * (rng.random() < 0.3)
    shading = np.tensordot(slopes, np.indices(space.light.shape), 1)
    space.light += shading - shading.min()
    return space.recorded(np.full(3, rng.uniform(0.3, 1.1)), noise, rng)


def nuclei(
    seed: int, side: int = 80, z_step: float | None = None, fade: float | None = None
) -> Solids:
    """A cluster of grainy nuclei, of which many touch, as a confocal microscope records them.

    They are elongated along z, lie in each other's haze, and fade with depth. Some stacks are
    inverted.

    Args:
        side: The side of each plane, in pixels. There are half as many planes.
        z_step: The distance between planes in pixels; from 1 to 4 unless stated.
        fade: The share of the signal that is left in the last plane; from 0.1 to 1 unless stated.
    """
    from graphvision_nodes.ops.filters import gaussian

    rng = np.random.default_rng(seed)
    z_step, fade = z_step or rng.uniform(1, 4), fade or rng.uniform(0.1, 1)
    elongation = rng.uniform(1, min(1.3 * z_step, 2.4))
    space = _Space((side // 2, side, side), z_step / elongation, 0)
    radius, centres = 4 * 3 ** rng.random(), list[Array]()
    crowding, gap = 40 ** rng.random(), rng.uniform(1.7, 2.2)
    for _ in range(round(space.size.prod() / radius**3 / 3 / crowding) + 2):
        centre = space.size * rng.uniform(0.08, 0.92, 3)
        if all(np.linalg.norm(centre - other) > gap * radius for other in centres):
            centres.append(centre)
            radii = radius * rng.uniform(0.8, 1.1) * rng.uniform(0.8, 1.2, 3)
            space.paint("ellipsoid", centre, radii, _random_turn(rng), rng.lognormal(0, 0.35))
    grain = gaussian(rng.standard_normal(space.light.shape), radius * rng.uniform(0.08, 0.25))
    light = space.light * np.exp(grain * (rng.uniform(0, 0.6) / grain.std()))
    blur = rng.uniform(0.5, 1.2), rng.uniform(0.03, 0.35) * radius / space.steps[0]
    light = gaussian(light, [max(blur[1], 0.4), blur[0], blur[0]])
    haze = radius * np.array([rng.uniform(0.6, 1.6), 0.45, 0.45]) / space.steps
    light += rng.uniform(0, 0.8) * gaussian(light, haze.tolist()) + 0.2 * rng.random() ** 2
    photons = 3 * 50 ** rng.random() * np.geomspace(1, fade, len(light))[:, None, None]
    space.light = np.float32(10) * rng.poisson(light * photons).astype(np.float32)
    if rng.random() < 0.1:
        space.light = space.light.max() - space.light
    space.steps[0] = z_step
    return space.recorded(np.zeros(3), rng.uniform(2, 10), rng)
