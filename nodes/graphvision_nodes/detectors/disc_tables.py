"""The hypotheses of one round window, laid out for the kernel of `disc_edges`.

Each direction sorts the window's pixels into bins by their distance from a line through the centre,
and has one hypothesis for each bin and blur: an edge along that bin. Every correlation is then a short weighted sum of the running totals of the bins.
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
    stride: int
    angles: int
    step: float  # the width of a bin
    blurs: tuple[float, ...]

    @classmethod
    def of(cls, radius: int) -> "Disc":
        """Sampling that costs about the same per pixel at any radius."""
        stride = 1 if radius < 3 else 2 * round(radius / 5.5) + 1  # odd, so a grid can be centred
        angles = 4 * round(1.5 * math.sqrt(radius))
        if radius < 6:
            return cls(radius, stride, angles, 0.5, (0.0, 0.4 * math.sqrt(2 * radius)))
        return cls(radius, stride, angles, 1.0, (0.6, radius / 4))


class Layout(NamedTuple):
    """Pixels are in the order in which windows must add to them for every tile to round alike."""

    dy: Array
    dx: Array
    tilts: Array  # (2, pixels): the unit-norm slopes
    members: Array  # (angles, pixels): pixels sorted by bin
    starts: Array  # (angles, bins + 1): where each bin starts in `members`
    bins: Array  # (pixels, angles): each pixel's bin, counted through all angles
    profiles: Array  # (blurs, taps): weights on the running totals, centred
    reaches: Array  # (blurs,): how many taps to each side are not zero
    crossing: Array  # (angles, 3): the chance that an edge 0, 1 or 2 bins off crosses a pixel
    directions: Array  # (angles, 2): cos 2θ and sin 2θ, scaled so that |cos| + |sin| = 1


class Moments(NamedTuple):
    """Of each template, (angles, bins, blurs): its variance, and the part that a slope explains."""

    variance: Array
    along_slope: Array


def _profile(distance: Array, blur: float) -> Array:
    """The share of a pixel's light from beyond an edge: a unit aperture, after Gaussian blur."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    return np.asarray(
        np.clip(distance[:, None] + blur * nodes + 0.5, 0, 1) @ weights / weights.sum()
    )


@lru_cache(64)
def tables(disc: Disc) -> tuple[Layout, Moments]:
    radius, step = disc.radius, disc.step
    dx, dy = radius - np.indices((2 * radius + 1,) * 2).reshape(2, -1)
    inside = np.hypot(dx, dy) < radius + 0.5
    dx, dy = dx[inside], dy[inside]
    angle = np.arange(disc.angles)[:, None] * np.pi / disc.angles
    last = math.floor(radius / step)
    distance = dx * np.sin(angle) + dy * np.cos(angle)
    bins = np.clip(np.rint((distance / step).round(9)), -last, last).astype(int) + last
    count = 2 * last + 1

    reaches = [math.ceil((0.5 + 2 * blur) / step - 1e-9) for blur in disc.blurs]
    reach = max(reaches)
    offsets = np.arange(-count - reach, count + reach + 1)
    shares = np.array([_profile(offsets * step, blur) for blur in disc.blurs])
    shares = np.where(abs(offsets) < np.c_[reaches], shares, offsets > 0)
    middle = len(offsets) // 2
    templates = shares[:, middle + bins[:, None, :] - np.arange(count)[:, None]].transpose(
        1, 2, 0, 3
    )
    tilts = np.array([dx, dy]) / np.linalg.norm(dx)

    # Within its bin, each of a pixel and an edge is uniform.
    jitter = np.subtract.outer(*[(np.arange(16) + 0.5) / 16] * 2).ravel()
    width = _MEASURABLE * (abs(np.sin(angle)) + abs(np.cos(angle)))
    crossing = (abs(np.arange(3)[:, None] + jitter) * step < width[..., None] / 2).mean(2)
    directions = np.hstack([np.cos(2 * angle), np.sin(2 * angle)])
    layout = Layout(
        dy,
        dx,
        tilts.astype(np.float32),
        np.argsort(bins, axis=1, kind="stable").astype(np.uint32),
        (bins[:, None, :] < np.arange(count + 1)[:, None]).sum(2).astype(np.uint32),
        np.ascontiguousarray(bins.T + count * np.arange(len(bins)), np.uint32),
        np.diff(shares[:, middle - reach : middle + reach + 1]).astype(np.float32),
        np.array(reaches),
        crossing.astype(np.float32),
        (directions / abs(directions).sum(1, keepdims=True)).astype(np.float32),
    )
    along_slope = np.square(np.einsum("fkbn,tn->fkbt", templates, tilts)).sum(3)
    return layout, Moments(templates.var(3) * len(dx), along_slope)
