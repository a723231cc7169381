"""Random crops of a sample, changed as another specimen or camera might change them."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from graphvision import Array

_COARSE = 6  # pixels between those that a crop may be placed on


class Sample(NamedTuple):
    """What a network learns from.

    Attributes:
        image: (channels, H, W), as the network sees it.
        target: (labels, H, W): the probability that it should give each label.
        weight: (2, H, W): how much each pixel counts for the labels' families, such as "object",
            and for their refinements, such as "object/interior". 0 where there is no label.
    """

    image: Array
    target: Array
    weight: Array


def plain_crop(sample: Sample, side: int, rng: np.random.Generator) -> Sample:
    """A square from anywhere. A smaller sample is continued by its mirror image."""
    corner = [
        rng.integers(-side // 8, max(n - side + side // 8, 1)) for n in sample.image.shape[1:]
    ]
    starts = np.clip(corner, 0, np.maximum(np.subtract(sample.image.shape[1:], side), 0))
    window = (slice(None), *(slice(at, at + side) for at in starts))
    parts = [array[window] for array in sample]
    missing = [(0, 0), *((0, side - n) for n in parts[0].shape[1:])]
    return Sample(*(np.pad(part.astype(np.float32), missing, "symmetric") for part in parts))


def _warped_crop(sample: Sample, side: int, rng: np.random.Generator) -> Sample:
    """A crop that is rotated, and stretched along each axis."""
    scales = np.exp(rng.uniform(-0.35, 0.3) + rng.uniform(-0.12, 0.12, 2))
    turn = rng.uniform(0, 2 * np.pi)
    matrix = scales[:, None] * [[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]
    source = min(math.ceil(side * abs(matrix).sum(1).max()), max(min(sample.image.shape[1:]), side))
    stacked = torch.from_numpy(np.concatenate(plain_crop(sample, source, rng)))[None]
    theta = torch.tensor(np.c_[matrix * side / source, [0, 0]], dtype=torch.float32)[None]
    grid = functional.affine_grid(theta, [1, 1, side, side], align_corners=False)
    warped = functional.grid_sample(stacked, grid, "bilinear", "reflection", False)[0].numpy()
    return Sample(*np.split(warped, np.cumsum([len(sample.image), len(sample.target)])))


def turned_crop(sample: Sample, side: int, rng: np.random.Generator, warp: bool = True) -> Sample:
    """A crop that is mirrored at random and, with `warp`, often rotated and stretched."""
    crop = (_warped_crop if warp and rng.random() < 0.6 else plain_crop)(sample, side, rng)
    flips, transposed = tuple(axis for axis in (1, 2) if rng.random() < 0.5), rng.random() < 0.5
    return Sample(*(np.flip(a.swapaxes(1, 2) if transposed else a, flips) for a in crop))


def relit(image: Array, rng: np.random.Generator, inversion: float) -> Array:
    """The image with a random gain, tone curve, colour, shading, focus and noise."""
    from scipy import ndimage

    if len(image) == 3:
        image = np.tensordot((np.eye(3) + rng.normal(0, 0.15, (3, 3))).astype(np.float32), image, 1)
        if rng.random() < 0.15:
            image = image[rng.permutation(3)] if rng.random() < 0.4 else image.mean(0)[None]
    elif rng.random() < 0.08:
        image = image * rng.uniform(0, 1.2, (3, 1, 1)).astype(np.float32)
    if rng.random() < 0.3:
        bend = math.exp(rng.uniform(-0.5, 1.5))
        image = np.arcsinh(bend * image) / math.asinh(bend)
    if rng.random() < 0.15:
        image = ndimage.gaussian_filter(image, rng.uniform(0.4, 1.2), axes=(1, 2))
    if rng.random() < 0.25:
        image = image + rng.standard_normal(image.shape, np.float32) * rng.uniform(0, 0.1)
    image = image * math.exp(rng.uniform(-0.9, 0.6)) * (-1 if rng.random() < inversion else 1)
    ramp = np.linspace(-1, 1, image.shape[1], dtype=np.float32)
    level, down, across = rng.normal(0, 0.15 if rng.random() < 0.4 else 0.02, 3).tolist()
    return np.asarray(image + (level + down * ramp[:, None] + across * ramp))


def varied_crop(
    sample: Sample,
    side: int,
    rng: np.random.Generator,
    inversion: float = 0.0,
    turn: bool = True,
    warp: bool = True,
) -> Sample:
    """A crop that is mirrored, warped and relit at random.

    Args:
        inversion: The share of crops whose contrast is reversed.
        turn: Whether to mirror and warp, which labels with a direction do not allow.
        warp: Whether to rotate and stretch, which labels with a size do not allow.
    """
    crop = turned_crop(sample, side, rng, warp) if turn else plain_crop(sample, side, rng)
    return crop._replace(image=relit(crop.image, rng, inversion))


def crop_on_object(sample: Sample, side: int, rng: np.random.Generator, inversion: float) -> Sample:
    """A `varied_crop` that half of the time lies around a pixel that is not of the first label.

    In a sparse field most crops would hold nothing to learn from.
    """
    places = np.argwhere(sample.target[0, ::_COARSE, ::_COARSE] < 0.5) * _COARSE
    if len(places) and rng.random() < 0.5:
        last = np.subtract(sample.image.shape[1:], 2 * side).clip(0)
        top, left = (places[rng.integers(len(places))] - side).clip(0, last)
        sample = Sample(*(a[:, top : top + 2 * side, left : left + 2 * side] for a in sample))
    return varied_crop(sample, side, rng, inversion)
