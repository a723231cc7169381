"""The hypotheses of one round window, laid out for the kernel of `disc_edges`.

Each angle sorts the window's pixels into bins by their distance from a line through the centre.
It has two hypotheses for each bin: a sharp and a soft edge along that bin. An edge's profile is a
step smoothed by two boxes, h and h + 1 bins wide, so whatever the blur, its correlation takes four
values of the bins' third running sum.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from graphvision import Array

# The width of the band of pixels that take 1% of their light or more from each side of a line,
# as a fraction of the band that the line touches at all.
_MEASURABLE = 0.88


@dataclass(frozen=True)
class Disc:
    radius: int
    stride: int  # odd, so that the grid of windows can be centred on any image
    angles: int
    step: float  # the width of a bin
    boxes: tuple[int, int]  # h for the sharp and the soft edge

    @classmethod
    def of(cls, radius: int) -> "Disc":
        """Sampling that costs about the same per pixel at any radius."""
        stride = 2 * max(round(radius / 5.5), 1) + 1
        angles = 4 * round(1 + 0.3 * radius)
        if radius < 6:
            return cls(radius, stride, angles, 0.5, (1, radius + 1))
        return cls(radius, stride, angles, 1.0, (1, radius // 2))


class Layout(NamedTuple):
    """A window's tables. The order of the pixels makes sums round alike in every tile."""

    dy: Array
    dx: Array
    tilts: Array  # (2, pixels): the unit-norm slopes
    bends: Array  # (3, pixels): orthonormal quadratics of zero mean
    members: Array  # (angles, pixels): pixels sorted by bin
    starts: Array  # (angles, bins + 1): where each bin starts in `members`
    bins: Array  # (pixels, angles): each pixel's bin, counted through all angles
    boxes: tuple[int, int]
    crossing: Array  # (angles, 3): the chance that an edge 0, 1 or 2 bins off crosses a pixel
    directions: Array  # (angles, 2): cos 2θ and sin 2θ, scaled so that |cos| + |sin| = 1


class Moments(NamedTuple):
    """Each unit step's scatter, and the part that a slope explains: (angles, bins, 2)."""

    scatter: Array
    along_slope: Array


def profile(offsets: Array, box: int) -> Array:
    """The share of light from beyond an edge, for a pixel so many bins past it."""
    smoothing = np.convolve(np.ones(box), np.ones(box + 1)) / (box * (box + 1))
    shares: Array = np.concatenate([[0], np.cumsum(smoothing)])[np.clip(offsets + box, 0, 2 * box)]
    return shares


@lru_cache(64)
def tables(disc: Disc) -> tuple[Layout, Moments]:
    radius, step = disc.radius, disc.step
    dx, dy = radius - np.indices((2 * radius + 1,) * 2).reshape(2, -1)
    inside = np.hypot(dx, dy) < radius + 0.5
    dx, dy = dx[inside], dy[inside]
    tilts = np.array([dx, dy]) / np.linalg.norm(dx)
    bends = np.array([dx * dx - dy * dy, dx * dy, dx * dx + dy * dy - np.mean(2 * dx * dx)])
    bends /= np.linalg.norm(bends, axis=1, keepdims=True)

    angle = np.arange(disc.angles)[:, None] * np.pi / disc.angles
    distance, last = dx * np.sin(angle) + dy * np.cos(angle), math.floor(radius / step)
    bins = np.clip(np.rint((distance / step).round(9)), -last, last).astype(int) + last
    count = 2 * last + 1
    offsets = bins[:, None, :] - np.arange(count)[:, None]
    templates = np.stack([profile(offsets, box) for box in disc.boxes], 2)
    along_slope = np.square(np.einsum("akbn,tn->akbt", templates, tilts)).sum(3)

    # A pixel and an edge are each uniformly distributed within their bins.
    jitter = np.subtract.outer(*[(np.arange(16) + 0.5) / 16] * 2).ravel()
    width = _MEASURABLE * (abs(np.sin(angle)) + abs(np.cos(angle)))
    crossing = (abs(np.arange(3)[:, None] + jitter) * step < width[..., None] / 2).mean(2)
    directions = np.hstack([np.cos(2 * angle), np.sin(2 * angle)])
    layout = Layout(
        dy,
        dx,
        tilts.astype(np.float32),
        bends.astype(np.float32),
        np.argsort(bins, axis=1, kind="stable").astype(np.uint32),
        (bins[:, None, :] < np.arange(count + 1)[:, None]).sum(2).astype(np.uint32),
        np.ascontiguousarray(bins.T + count * np.arange(disc.angles), np.uint32),
        disc.boxes,
        crossing.astype(np.float32),
        (directions / abs(directions).sum(1, keepdims=True)).astype(np.float32),
    )
    return layout, Moments(templates.var(3) * len(dx), along_slope)
