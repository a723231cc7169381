"""Evidence for a boundary, from a test of whether its two sides share one distribution.

For Gaussian sides, the log of the likelihood ratio is a sum of log variances: between the sides,
and within each. Neighbouring pixels are far from independent, so each term has a fitted weight in
place of the number of pixels.
"""

import math
from typing import get_args

import numpy as np

from graphvision import Array, Fit, LabelRatios, Prior, node, parallel_map
from graphvision_nodes.detectors.appearance.cue_weights import (
    PRIOR,
    CueTable,
    cue_weight,
    from_json,
    shipped_table,
)
from graphvision_nodes.detectors.appearance.description import (
    LEVELS,
    ORIENTATIONS,
    Appearance,
    ChannelName,
)
from graphvision_nodes.labels import boundary_labels

_LABELS = boundary_labels(ORIENTATIONS)


def _names(channel: str, level: int) -> list[str]:
    return [f"{channel}/{2**level}/{variance}" for variance in ("between", "calmer", "busier")]


@node(
    labels=_LABELS,
    fit=Fit(("table",), "graphvision_nodes.fitting.cues:fit_contrast", effort=4, older=from_json),
)
def contrast_likelihood(
    appearance: Appearance,
    *,
    channels: list[ChannelName],
    table: CueTable | None = None,
) -> LabelRatios:
    """Label ratios for a boundary whose sides differ in the mean or variance of some channels.

    Args:
        appearance: The image's colour and texture, from `appearance`.
        channels: The channels to compare. Colour has lightness, chroma and palette. Texture has
            energy, grain (oriented energy), medium_grain, coarse_energy and coarse_grain.
        table: The weight of each log variance, as `graphvision fit` sets it. The default is that
            of the `photo` pipeline.
    """
    from graphvision_nodes.detectors.appearance._half_windows import add_log_variances
    from graphvision_nodes.ops.filters import add_doubled

    weight = cue_weight(shipped_table("colour") if table is None else table, appearance.conditions)
    chosen = {name: appearance.channels[name] for name in channels}
    height, width = appearance.observed.shape
    shapes = [(-(-height >> level), -(-width >> level)) for level in range(LEVELS)]
    ratios = np.zeros((1 + ORIENTATIONS, height, width), np.float32)
    sums = [ratios[1:], *(np.zeros((ORIENTATIONS, *shape), np.float32) for shape in shapes[1:])]
    sums[-1] += sum(weight(f"{name}/offset") for name in chosen)

    for level in reversed(range(LEVELS)):
        for name, (moments, floor) in chosen.items():
            if level in moments:
                mix = np.array([[weight(cue) for cue in _names(name, level)]])
                add_log_variances(moments[level], floor, mix, sums[level][None])
        if level < LEVELS - 1:
            add_doubled(sums[level + 1], sums[level], 2)
    odds = math.exp(weight(PRIOR))
    prior = Prior(_LABELS, np.array([1, *[odds / ORIENTATIONS] * ORIENTATIONS]) / (1 + odds))
    parallel_map(lambda plane: np.exp(plane.clip(-30, 30, out=plane), out=plane), ratios)
    return LabelRatios(ratios, prior)


def log_variances(
    appearance: Appearance, y: Array, x: Array, turn: Array, finest: int = 0
) -> dict[str, Array]:
    """The terms that `contrast_likelihood` weighs, at some pixels and orientations."""
    from graphvision_nodes.detectors.appearance._half_windows import add_log_variances
    from graphvision_nodes.ops.interpolation import bilinear

    y, x = y.astype(np.float32), x.astype(np.float32)

    def measure(channel: str) -> dict[str, Array]:
        pyramid, floor = appearance.channels[channel]
        columns: dict[str, Array] = {}
        for level, moments in pyramid.items():
            if level >= finest:
                logs = np.zeros((3, ORIENTATIONS, *moments.shape[1:]), np.float32)
                add_log_variances(moments, floor, np.eye(3), logs)
                values = bilinear(logs, turn, y / 2**level, x / 2**level)
                columns.update(zip(_names(channel, level), values, strict=True))
        return columns

    parts = parallel_map(measure, get_args(ChannelName))
    return {name: column for part in parts for name, column in part.items()}
