"""A strength map as evidence."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphvision import (
    Fit,
    InputError,
    LabelRatios,
    Labels,
    Map,
    Mask,
    Prior,
    Probability,
    node,
)
from graphvision_nodes.calibration.curve import Calibration
from graphvision_nodes.labels import NONE, boundary_labels


@node(memory=82)
def fit_calibration(strength: Sequence[Map], truth: Sequence[Mask]) -> Calibration:
    """Fits a monotone curve from a strength to a label's probability, by isotonic regression.

    Args:
        strength: A detector's output on each example.
        truth: For each example, a mask of the pixels that have the label.
    """
    if len(strength) != len(truth):
        raise InputError(f"{len(strength)} strength maps have {len(truth)} truths")
    return Calibration.fit(zip(strength, truth, strict=True))


@node
def load_calibration(*, file: Path) -> Calibration:
    """Loads a calibration that was fitted earlier.

    Args:
        file: The JSON that `Calibration.save` or `graphvision run` wrote.
    """
    return Calibration.load(file)


def _check_labels(prior: Labels) -> None:
    if NONE not in prior or len(prior) < 2:
        raise InputError(f"needs the label {NONE} and another, but has {', '.join(prior)}")


@node(halo=0, labels="prior", check=_check_labels)
def calibrate(strength: Map, calibration: Calibration, prior: Prior | None = None) -> LabelRatios:
    """Evidence for a boundary, from the strength that any detector gives it.

    Args:
        strength: Any detector's output. NaN gives no evidence.
        calibration: The curve, from `fit_calibration` or `load_calibration`.
        prior: A prior to use in place of the examples' base rate. All its labels except "none" get
            the same likelihood.
    """
    rate = calibration.base_rate
    prior = prior or Prior(boundary_labels(0), np.array([1 - rate, rate]))
    _check_labels(prior.labels)
    probability = calibration.probability(strength.values)
    absent, present = (1 - probability) / (1 - rate), probability / rate
    ratios = np.stack([absent if label == NONE else present for label in prior.labels])
    return LabelRatios(ratios.astype(np.float32), prior)


def _check_knots(strengths: list[float], probabilities: list[float]) -> None:
    if not 0 < len(strengths) == len(probabilities) or sorted(strengths) != strengths:
        raise InputError("needs rising `strengths`, with one of the `probabilities` for each")


@node(
    halo=0,
    labels=boundary_labels(0),
    check=_check_knots,
    fit=Fit(
        ("strengths", "probabilities", "base_rate"),
        "graphvision_nodes.fitting.calibrations:fit_curve",
    ),
)
def calibrate_strength(
    strength: Map,
    *,
    strengths: list[float],
    probabilities: list[Probability],
    base_rate: Probability,
) -> LabelRatios:
    """Evidence for a boundary from a strength, by a curve that `graphvision fit` fits.

    It is `calibrate` with the curve in its parameters, so that a weights file can hold it.

    Args:
        strength: Any detector's output. NaN gives no evidence.
        strengths: The curve's knots, between which the log odds are linear.
        probabilities: The probability of a boundary at each knot.
        base_rate: The share of boundary pixels among the examples.
    """
    knots = {"strength": np.array(strengths), "probability": np.array(probabilities)}
    return calibrate(strength, Calibration(knots, base_rate))
