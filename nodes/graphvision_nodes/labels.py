"""The labels that the boundary nodes share: "none", and "boundary/45" and the like."""

import numpy as np

from graphvision import Array, InputError, Labels, Prior

NONE = "none"
BOUNDARY = "boundary"


def boundary_labels(orientations: int) -> Labels:
    """Eq. 6 for evenly spaced orientations, or eq. 5 for none."""
    oriented = [f"{BOUNDARY}/{180 * i / orientations:g}" for i in range(orientations)]
    return NONE, *(oriented or [BOUNDARY])


def family(label: str) -> str:
    return label.partition("/")[0]


def angle_of(label: str) -> float | None:
    """The direction in degrees that an oriented label names."""
    try:
        return float(label.split("/")[1])
    except (IndexError, ValueError):
        return None


def boundary_angles(labels: Labels) -> tuple[float, ...]:
    """The angles of a label set that is "none" and then oriented boundaries."""
    angles = [angle_of(label) for label in labels[1:] if family(label) == BOUNDARY]
    if labels[0] != NONE or not angles or None in angles or len(angles) != len(labels) - 1:
        raise InputError(f"needs the labels none, boundary/ANGLE, ... but has {', '.join(labels)}")
    return tuple(angle for angle in angles if angle is not None)


def doubled_angles(angles: tuple[float, ...]) -> Array:
    """(cos 2θ, sin 2θ) for each: a direction repeats after 180°, and these can be averaged."""
    doubled = np.radians(2 * np.array(angles))
    return np.stack([np.cos(doubled), np.sin(doubled)], 1).round(9).astype(np.float32)


def prior_odds(prior: Prior) -> float:
    """Of any boundary against none, for a node that needs them to be the same at all pixels."""
    if prior.extent:
        raise InputError("takes one prior for all pixels; give a per-pixel one to `posterior`")
    return float(1 / prior.probabilities[0] - 1)
