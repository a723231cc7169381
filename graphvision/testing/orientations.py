"""Whether a label such as "boundary/45" is given to features that run in that direction."""

from collections import defaultdict

import numpy as np

from graphvision.tensors.evidence import Labels
from graphvision.testing import patterns
from graphvision.testing.absolute_scale import Detector
from graphvision.testing.calls import Call
from graphvision.testing.contracts import require

_ANGLES = (0, 45, 90, 135)
_CONTRAST = 12  # in units of the noise


def _oriented_families(labels: Labels) -> dict[str, dict[int, float]]:
    """The angle of each label, by family and index."""
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for index, label in enumerate(labels):
        family, _, rest = label.partition("/")
        if (angle := rest.partition("/")[0]).replace(".", "", 1).isdigit():
            families[family][index] = float(angle)
    return {name: angles for name, angles in families.items() if len(set(angles.values())) > 1}


def true_orientations(call: Call) -> None:
    """Steps and lines are drawn at each angle, and the likeliest label has to be the nearest."""
    for detector in Detector.all_in(call):
        for family, angles in _oriented_families(detector.model.labels).items():
            for drawn in _ANGLES:
                reported = _likeliest_angle(detector, angles, drawn)
                nearest = min(_angle_between(angle, drawn) for angle in angles.values())
                require(
                    reported is None or _angle_between(reported, drawn) < nearest + 45,
                    f"it takes a {family} at {drawn}° for one at {reported}°; angles are"
                    " counter-clockwise as displayed, and 0° is horizontal",
                )


def _likeliest_angle(detector: Detector, angles: dict[int, float], drawn: float) -> float | None:
    """None if the family's labels gain nothing from either pattern."""
    across = patterns.distance_across(detector.side, drawn)
    shapes = np.array([patterns.step(across), patterns.line(across)])
    if detector.dims == 3:  # the same in each plane
        shapes = shapes[:, None].repeat(detector.side, 1)
    squares = detector.levels / 2 + _CONTRAST * detector.sigma * (shapes - 0.5)
    evidence = detector.at_centres(squares)
    gains = (evidence.relative / evidence.mean_relative().clip(1e-37))[list(angles)].max((1, 2))
    return list(angles.values())[gains.argmax()] if gains.max() > 2 else None


def _angle_between(one: float, other: float) -> float:
    return abs((one - other + 90) % 180 - 90)
