"""Cameras are chains of faults: some have names, and `random_camera` draws one for training."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.random import Generator

from graphvision import Array
from graphvision_nodes.scenes import faults

Fault: TypeAlias = Callable[[Array, Generator], Array]
Camera: TypeAlias = Sequence[Fault]
CameraName: TypeAlias = Literal[
    "white",
    "photons",
    "speckle",
    "heavy-tailed",
    "correlated",
    "pink",
    "uneven",
    "impulses",
    "stripes",
    "dead-lines",
    "mosaic",
    "interference",
    "defocus",
    "shaken",
    "denoised",
    "zoomed",
    "jpeg",
    "webp",
    "phone",
    "posterised",
    "dithered",
    "random",
]
Item = TypeVar("Item")

_MID_GREY = 128


def record(light: Array, camera: Camera, rng: Generator) -> Array:
    """Pass (channels, H, W) through a camera's faults in order, and round it to 8 bits."""
    for fault in camera:
        light = fault(light.astype(np.float32, copy=False), rng)
    return faults.as_bytes(light)


def named_camera(name: CameraName, noise: float, rng: Generator) -> Camera:
    """A camera whose sensor has the standard deviation `noise` at mid grey."""
    if name == "random":
        return random_camera(rng, noise)
    white = partial(faults.gaussian_noise, sigma=noise)
    photons = partial(faults.photon_noise, gain=noise**2 / _MID_GREY)
    cameras: dict[CameraName, Camera] = {
        "white": [white],
        "photons": [photons],
        "speckle": [partial(faults.speckle, spread=noise / _MID_GREY)],
        "heavy-tailed": [partial(faults.heavy_tailed_noise, sigma=noise)],
        "correlated": [partial(faults.correlated_noise, sigma=noise, down=0.8, across=0.8)],
        "pink": [partial(faults.pink_noise, sigma=noise)],
        "uneven": [partial(faults.uneven_noise, sigma=noise, ratio=6)],
        "impulses": [white, partial(faults.impulse_noise, share=0.02)],
        "stripes": [white, partial(faults.stripes, along="columns", offset=noise / 2, gain=0.01)],
        "dead-lines": [white, partial(faults.faulty_lines, along="rows", share=0.01, dead=True)],
        "mosaic": [partial(faults.mosaic_gain, loss=0.4), white],
        "interference": [white, partial(faults.interference, amplitude=noise, period=5)],
        "defocus": [partial(faults.disc_blur, radius=3), white],
        "shaken": [partial(faults.motion_blur, length=6), white],
        "denoised": [white, faults.median_denoising],
        "zoomed": [white, partial(faults.resampling, factor=2)],
        "jpeg": [white, partial(faults.compression, quality=50)],
        "webp": [white, partial(faults.compression, quality=50, codec="webp")],
        "phone": [
            partial(faults.vignetting, loss=0.3),
            photons,
            faults.demosaicing,
            partial(faults.gaussian_blur, sigma=0.6),
            partial(faults.sharpening, amount=1.2, sigma=1.2),
            partial(faults.compression, quality=85),
        ],
        "posterised": [white, partial(faults.quantisation, step=16)],
        "dithered": [white, partial(faults.dithering, step=51)],
    }
    return cameras[name]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def up_to(rng: Generator, chance: float, largest: float) -> float:
    """A random amount up to `largest` with this chance, and otherwise 0."""
    return rng.uniform(0, largest) if rng.random() < chance else 0.0


def choose(rng: Generator, *options: tuple[float, Item]) -> Item:
    """Draws an item from (weight, item) pairs."""
    weights = np.array([weight for weight, _ in options])
    return options[rng.choice(len(options), p=weights / weights.sum())][1]


def random_camera(rng: Generator, noise: float | None = None) -> Camera:
    """A random chain of faults, in the order in which they arise.

    A third of the draws have only white noise, behind a sharp or slightly blurred lens. Of those,
    one in twelve has almost no noise.

    Args:
        rng: Decides the faults and their strengths.
        noise: The sensor's standard deviation at mid grey. Unless it is stated, it is drawn from 2
            to 45 levels for white noise alone, and from 1 to 30 for the others.
    """
    if rng.random() < 1 / 3:
        drawn = choose(
            rng, (7, log_uniform(rng, 2, 45)), (4, rng.uniform(2, 45)), (1, rng.random())
        )
        return [
            partial(faults.gaussian_blur, sigma=choose(rng, (1, 0.0), (1, rng.uniform(0.3, 1.2)))),
            partial(faults.gaussian_noise, sigma=drawn if noise is None else noise),
        ]
    level = log_uniform(rng, 1, 30) if noise is None else noise
    return [*_optics(rng), _sensor(rng, level), *_readout(rng, level), *_processing(rng, level)]


def _sometimes(rng: Generator, *options: tuple[float, Fault]) -> Iterator[Fault]:
    """Keeps each fault of the (probability, fault) pairs with its probability."""
    return (fault for probability, fault in options if rng.random() < probability)


def _optics(rng: Generator) -> Iterator[Fault]:
    yield choose(
        rng,
        (25, partial(faults.gaussian_blur, sigma=0)),
        (42, partial(faults.gaussian_blur, sigma=rng.uniform(0.3, 1.2))),
        (13, partial(faults.gaussian_blur, sigma=rng.uniform(1.2, 3))),
        (12, partial(faults.disc_blur, radius=rng.uniform(1, 5))),
        (8, partial(faults.motion_blur, length=rng.uniform(2, 10))),
    )
    yield from _sometimes(rng, (0.15, partial(faults.vignetting, loss=rng.uniform(0.1, 0.6))))


def _sensor(rng: Generator, level: float) -> Fault:
    down = rng.uniform(0.4, 1.6)
    across = choose(rng, (3, down), (1, rng.uniform(0, 2.5)))
    correlated: dict[str, Any] = {"down": down, "across": across, "shared": rng.random() < 0.4}
    grain = choose(rng, (2, 0.0), (1, rng.uniform(0.4, 1.2)))
    return choose(
        rng,
        (38, partial(faults.gaussian_noise, sigma=level)),
        (7, partial(faults.pink_noise, sigma=level, exponent=rng.uniform(0.3, 1))),
        (16, partial(faults.photon_noise, gain=(1.5 * level) ** 2 / _MID_GREY)),
        (11, partial(faults.speckle, spread=(1.5 + 3 * grain) * level / _MID_GREY, grain=grain)),
        (8, partial(faults.heavy_tailed_noise, sigma=level, freedom=rng.uniform(2.3, 6))),
        (12, partial(faults.correlated_noise, sigma=0.7 * level, **correlated)),
        (11, partial(faults.uneven_noise, sigma=level, ratio=log_uniform(rng, 2, 15))),
    )


def _readout(rng: Generator, level: float) -> Iterator[Fault]:
    def strength() -> float:
        return min(log_uniform(rng, 0.3, 2.5) * level, 16)

    def stripes(along: Literal["rows", "columns"]) -> Fault:
        gain = choose(rng, (2, 0.0), (1, rng.uniform(0, 0.06)))
        width = choose(rng, (2, 0.0), (1, rng.uniform(0.5, 4)))
        return partial(faults.stripes, along=along, offset=strength(), gain=gain, width=width)

    def faulty_lines(along: Literal["rows", "columns"]) -> Fault:
        share, dead = log_uniform(rng, 0.005, 0.04), rng.random() < 0.4
        return partial(faults.faulty_lines, along=along, share=share, dead=dead)

    loss, rows_only = rng.uniform(0.05, 0.6), rng.random() < 0.3
    hot = choose(rng, (3, 0.5), (1, 1.0), (1, None))
    return _sometimes(
        rng,
        (0.25, partial(faults.gaussian_noise, sigma=rng.uniform(0.1, 0.5) * level)),
        (0.09, stripes("columns")),
        (0.09, stripes("rows")),
        (0.05, faulty_lines("columns")),
        (0.04, faulty_lines("rows")),
        (0.05, partial(faults.mosaic_gain, loss=loss, rows_only=rows_only)),
        (
            0.05,
            partial(faults.interference, amplitude=strength(), period=log_uniform(rng, 2.2, 20)),
        ),
        (0.10, partial(faults.impulse_noise, share=log_uniform(rng, 0.001, 0.1), hot=hot)),
    )


def _processing(rng: Generator, level: float) -> Iterator[Fault]:
    denoising: Fault = choose(
        rng,
        (5, partial(faults.gaussian_blur, sigma=rng.uniform(0.5, 1.6))),
        (4, partial(faults.median_denoising, size=3)),
        (1, partial(faults.median_denoising, size=5)),
        (3, partial(faults.total_variation_denoising, weight=rng.uniform(0.5, 1.5) * level)),
    )
    method: Any = choose(rng, (1, "bilinear"), (1, "bicubic"), (1, "lanczos"))
    codec: Any = choose(rng, (4, "jpeg"), (1, "webp"))
    step = min(log_uniform(rng, 2, 12) * level, 22)  # a coarse one leaves false contours
    quantisation: Fault = choose(
        rng,
        (1, partial(faults.quantisation, step=log_uniform(rng, 3, 20))),
        (2, partial(faults.quantisation, step=step)),
        (1, partial(faults.dithering, step=log_uniform(rng, 8, 128), ordered=rng.random() < 0.4)),
    )
    amount, halo = rng.uniform(0.4, 2), rng.uniform(0.7, 2)
    return _sometimes(
        rng,
        (0.14, faults.demosaicing),
        (0.18, denoising),
        (0.12, partial(faults.gamma, exponent=log_uniform(rng, 0.45, 1.8))),
        (0.08, partial(faults.resampling, factor=rng.uniform(1.1, 2.5), method=method)),
        (0.14, partial(faults.sharpening, amount=amount, sigma=halo)),
        (0.05, partial(faults.clipping, black=rng.uniform(0, 40), white=rng.uniform(200, 255))),
        (0.14, quantisation),
        (0.30, partial(faults.compression, quality=int(rng.integers(15, 96)), codec=codec)),
    )
