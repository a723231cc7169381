"""The hypotheses of the specialised models."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from graphvision import Array, Labels, Prior
from graphvision_nodes.detectors.generator.model import Hypothesis, WindowModel, within_limit
from graphvision_nodes.detectors.windows.basis_drawing import (
    Canvas,
    covered,
    half_width,
    left_of,
    shares,
)
from graphvision_nodes.labels import BOUNDARY, NONE, boundary_labels

Drawing: TypeAlias = Callable[[Canvas, int, Any], Iterator[Hypothesis]]

LINE, SHADOW, SIDES = "line/{}", "shadow/{}", ("boundary/{}/left", "boundary/{}/right")
_FEWEST_ANGLES = 12
_SHADING = 1 / 3  # the spread of a cylinder's shading, as a share of the grey range


def _directions(orientations: int) -> Iterator[tuple[str, float]]:
    """The angles to draw at, each with the name of the nearest label. A label has an odd number."""
    each_side = math.ceil((_FEWEST_ANGLES / orientations - 1) / 2)
    for i, turn in itertools.product(range(orientations), range(-each_side, each_side + 1)):
        yield f"{180 * i / orientations:g}", 180 * (i + turn / (2 * each_side + 1)) / orientations


def feature_labels(orientations: int, *own: str) -> Labels:
    """Those of a plain detector, then the model's own, in which "{}" stands for each angle."""
    names = (label.format(angle) for angle, _ in _directions(orientations) for label in own)
    return *boundary_labels(orientations), *dict.fromkeys(names)


def _steps(canvas: Canvas, orientations: int) -> Iterator[Hypothesis]:
    for name, angle in _directions(orientations):
        for label, weight, distance in canvas.lines(angle, f"{BOUNDARY}/{name}"):
            yield Hypothesis(label, canvas.record(1, covered(distance)), weight=weight)


def lines(canvas: Canvas, orientations: int, widths: tuple[float, ...]) -> Iterator[Hypothesis]:
    for (name, angle), width in itertools.product(_directions(orientations), widths):
        for label, weight, distance in canvas.lines(angle, LINE.format(name), width / 2):
            bar = covered(distance + width / 2) - covered(distance - width / 2)
            offset, labels = abs(distance.mean()), [(label, 1.0)]
            half = max(width / 2, 1)  # a thinner line can still fill two rows alike
            if label == NONE and offset + half > canvas.window * half_width(angle) - 0.49:
                # With its far side outside the window a line looks like a step, so it takes that
                # label.
                labels = shares(f"{BOUNDARY}/{name}", half_width(angle) - abs(offset - half))
            for seen_as, share in labels:
                yield Hypothesis(seen_as, canvas.record(1, bar), weight=weight * share)


def shadows(canvas: Canvas, orientations: int, widths: tuple[float, ...]) -> Iterator[Hypothesis]:
    from scipy.special import ndtr

    for (name, angle), width in itertools.product(_directions(orientations), widths):
        for label, weight, distance in canvas.lines(angle, SHADOW.format(name), width, width):
            yield Hypothesis(label, canvas.record(1, ndtr(distance / width)), weight=weight)


def occlusions(
    canvas: Canvas, orientations: int, shape: tuple[tuple[float, ...], float]
) -> Iterator[Hypothesis]:
    """Lambert's law makes a cylinder's shading linear in the two components of its normal."""
    radii, levels = shape
    spread = [math.inf, math.inf, _SHADING * levels, _SHADING * levels]
    for (name, angle), side, radius in itertools.product(_directions(orientations), (0, 1), radii):
        rim, beyond = SIDES[side].format(name), min(radius / 2, 4)
        for label, weight, depth in canvas.lines(angle + 180 * side, rim, beyond):
            inside, outward = covered(depth), np.clip(1 - depth / radius, -1, 1)
            shading = inside * np.sqrt(1 - outward**2), inside * (1 - outward)
            yield Hypothesis(label, canvas.record(1, inside, *shading), spread, weight=weight)


def _sector(first: float, second: float, x: Array, y: Array) -> Array:
    """Counter-clockwise from one direction to another, at most half a turn."""
    return covered(np.minimum(left_of(first, x, y), -left_of(second, x, y)))


def _apex_labels(name: str, arms: tuple[float, ...], x: Array, y: Array) -> list[tuple[str, float]]:
    """The labels, with their shares, of the pixel at (x, y) from the apex."""
    if max(abs(x), abs(y)) <= 0.5:
        return [(name, 1.0)]
    ahead = [arm for arm in arms if left_of(arm - 90, x, y) > 0]
    margins = {arm: half_width(arm) - float(abs(left_of(arm, x, y))) for arm in ahead}
    arm = max(ahead, key=margins.__getitem__, default=0)
    return shares(f"{BOUNDARY}/{arm % 180:g}", margins.get(arm, -1))


def apexes(canvas: Canvas, orientations: int, name: str) -> Iterator[Hypothesis]:
    """Two or three arms from an apex on a half-pixel grid, short of the window's outer pixels."""
    directions = [180 * i / orientations for i in range(2 * orientations)]
    places = np.arange(2 - canvas.window, canvas.window - 1) / 2
    count = 2 if name == "corner" else 3
    for arms in itertools.combinations(directions, count):
        sectors = list(itertools.pairwise([*arms, arms[0] + 360]))
        sectors.sort(key=lambda sector: sector[1] - sector[0])
        first, second = sectors.pop()  # the constant function stands for the widest sector
        # A straight pair of arms is no corner, and three in one half-plane are rare.
        if (second - first > 180 + 1e-6) != (count == 2):
            continue
        for x, y in itertools.product(places, places):
            basis = canvas.record(1, *(_sector(*s, canvas.x + x, canvas.y + y) for s in sectors))
            for label, share in _apex_labels(name, arms, x, y):
                yield Hypothesis(label, basis, weight=share)


@lru_cache(maxsize=32)
def specialised(
    draw: Drawing, shape: Hashable, own: Labels, canvas: Canvas, orientations: int,
    probability: float, sigma: float, levels: float, template_error: float,
) -> WindowModel:  # fmt: skip
    """Drawing takes longer than a small image does, so all noise levels share one drawing."""
    model = _drawn(draw, shape, own, canvas, orientations, probability, template_error)
    return model.with_noise(sigma, levels)


@lru_cache(maxsize=32)
def _drawn(
    draw: Drawing, shape: Hashable, own: Labels, canvas: Canvas, orientations: int,
    probability: float, template_error: float,
) -> WindowModel:  # fmt: skip
    """A model weighted so that, beside a plain detector, its own labels have about `probability`.

    It also holds the flat window and straight steps at fine angles, each with as much weight as the
    features. Otherwise a step between the plain detector's orientations would be mistaken for a
    feature.
    """
    drawn = within_limit(draw(canvas, orientations, shape))
    labels = feature_labels(orientations, *own)
    steps, total = list(_steps(canvas, orientations)), sum(each.weight for each in drawn)
    scale = total / sum(each.weight for each in steps)
    drawn += [replace(each, weight=each.weight * scale) for each in steps]
    drawn.append(Hypothesis(NONE, canvas.record(1), weight=total))
    masses = np.bincount([labels.index(h.label) for h in drawn], [h.weight for h in drawn])
    weight = probability * masses.sum() / masses[orientations + 1 :].sum()
    prior = Prior(labels, masses / masses.sum())
    return WindowModel(prior, drawn, weight=weight, template_error=template_error)
