"""Motion between two frames as a labelling problem (§7.2): the labels are displacements.

One label for every displacement would take memory in proportion to the square of the largest
motion. So a search from coarse to fine gives each pixel a first estimate, and a pixel's labels are
the estimates of some pixels around it. At the rim of a moving object these hold the motions of both
sides.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Labels,
    Likelihood,
    OddInt,
    Prior,
    Raster,
    Region,
    Tile,
    node,
)
from graphvision_nodes.ops.displacements import Displacements, Flow

BLUR = 0.8  # of both frames, which makes interpolation accurate and suppresses noise
# The number of blurred pixels that count as one independent sample.
PIXELS_PER_SAMPLE = 2 * math.pi * BLUR**2
_FREEDOM = 8.0  # the degrees of freedom of the Student's t that a difference follows
_UNSEEN = 0.7  # the cost of a pixel that leaves the frame or is unobserved, in nats
_LEVELS = 8.0  # the range of a difference between unrelated pixels, in standard deviations
_LOG_PEAK = (
    math.lgamma((_FREEDOM + 1) / 2) - math.lgamma(_FREEDOM / 2) - math.log(_FREEDOM * math.pi) / 2
)
_AGREEMENT = 1.5  # the difference in pixels at which two displacements cease to agree
_LEAST_SUPPORT = 0.02
_COMPASS = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]

Pixels: TypeAlias = Annotated[int, Field(ge=1, le=64)]


@dataclass(frozen=True, eq=False)
class FramePair(Raster):
    """Two frames that are ready to be compared, and a first estimate of the motion between them.

    Attributes:
        expected: The first frame, at the second one's exposure.
        precision: One over the variance of a difference from `expected`.
        appearance: The first frame, scaled so that pixels of one surface differ by about 1.
        second: The whole second frame, flat, as any tile may need any part of it.
        flow: The estimate, which `numpy.asarray` gives.
        variance: Its variance, in square pixels.
    """

    expected: Array
    precision: Array
    appearance: Array
    second: Array
    flow: Flow
    variance: Array

    def array(self) -> Array:
        return self.flow.array()

    def shown_as(self) -> Flow:
        return self.flow

    def costs(self, part: Region, dx: Array, dy: Array) -> Array:
        """The matching cost in nats of each displacement field, for a pair cropped to `part`."""
        from graphvision_nodes.detectors.motion._matching import costs, warped

        seen = warped(self.second, part, dx, dy)
        return costs(seen, self.expected, self.precision, _FREEDOM, _UNSEEN)


@dataclass(frozen=True, eq=False)
class MotionCosts(Displacements):
    """Displacements, with `costs` (labels, H, W): how badly each pixel matches, in nats."""

    costs: Array


def neighbour_steps(distances: Sequence[int]) -> list[tuple[int, int]]:
    """(dy, dx) to the pixel itself, and to eight pixels at each distance."""
    steps = [(0, 0)]
    for distance in distances:
        for down, right in _COMPASS:
            length = distance / math.hypot(down, right)
            steps.append((round(down * length), round(right * length)))
    return list(dict.fromkeys(steps))


def shifted(plane: Array, steps: Sequence[tuple[int, int]]) -> Array:
    """For each step, the values that far away."""
    (height, width), margin = plane.shape, int(np.abs(steps).max())
    padded = np.pad(plane, margin, "edge")
    return np.stack([padded[margin + y :, margin + x :][:height, :width] for y, x in steps])


def _labels(distances: Sequence[int]) -> Labels:
    return tuple(f"like({x},{y})" for y, x in neighbour_steps(distances))


class MotionLabels(NamedTuple):
    matches: MotionCosts
    prior: Prior


@node(halo=lambda distances, radius: max(*distances, radius), labels=_labels)
def motion_labels(
    pair: FramePair,
    *,
    distances: Annotated[tuple[Pixels, ...], Field(min_length=1, max_length=4)] = (9,),
    radius: Pixels = 18,
    conformity: Annotated[float, Field(ge=0, le=8)] = 3.0,
    tile: Tile = None,
) -> MotionLabels:
    """Each pixel's possible displacements, how well the frames match under each, and their prior.

    The label `like(9,0)` gives a pixel the first estimate of the pixel nine to its right. A label's
    prior grows with the share of nearby pixels that look like this one and move in that way. So
    motion boundaries follow the image's edges, even at pixels that become occluded.

    Args:
        pair: The two frames and a first estimate of their motion, from `coarse_to_fine`.
        distances: The distances in pixels at which neighbours' estimates are taken. Each adds eight
            labels.
        radius: The radius in pixels of the neighbourhood that gives the prior.
        conformity: The exponent on that share. A lower one keeps smaller objects, and more noise.
    """
    from graphvision_nodes.detectors.motion._matching import votes
    from graphvision_nodes.ops.logarithms import add_logs, exponentiate

    labels, steps = _labels(distances), neighbour_steps(distances)
    dx, dy = shifted(pair.flow.dx, steps), shifted(pair.flow.dy, steps)
    costs = pair.costs(tile or Region.whole(pair.extent), dx, dy)
    shares = votes(pair.flow, pair.appearance, dx, dy, radius, _AGREEMENT)
    shares += _LEAST_SUPPORT
    shares, support = np.zeros_like(shares), shares
    add_logs(support.ravel(), float(conformity), shares.ravel())
    exponentiate(shares)
    shares /= sum(shares)
    return MotionLabels(MotionCosts(labels, dx, dy, pair.variance, costs), Prior(labels, shares))


@node(halo=lambda window: window // 2, labels="matches")
def window_match(
    matches: MotionCosts, *, window: Annotated[OddInt, Field(le=99)] = 7
) -> Likelihood:
    """Likelihood that a window of the first frame reappears in the second, by displacement.

    Differences between the frames are noise with heavy tails. Where a window holds two motions it
    fits badly, and `combine` leaves the decision to a smaller one.

    Args:
        matches: The cost of each displacement at each pixel, from `motion_labels`.
        window: The side of the square window, in pixels.
    """
    from graphvision_nodes.ops.filters import correlated
    from graphvision_nodes.ops.logarithms import exponentiate

    support = max(round(window**2 / PIXELS_PER_SAMPLE), 1)
    mean = np.ones(window) / window
    relative = correlated(matches.costs, [-support * mean, mean])
    log_scale = exponentiate(relative) + np.float32(support * _LOG_PEAK)
    prior = Prior(matches.labels, np.full(len(relative), 1 / len(relative)))
    return Likelihood(log_scale, relative, prior, support, _LEVELS, noise=1.0)
