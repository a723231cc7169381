"""Which regions are objects, and how likely each outline is to be right."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Explanation,
    Fit,
    LabelMap,
    Labels,
    PositiveFloat,
    Posterior,
    ProbabilityMap,
    Region,
    Table,
    label_indices,
    map_objects,
    node,
)
from graphvision_nodes.detectors.learned.specialists import Specialist
from graphvision_nodes.regions.classes import numbered_from_one
from graphvision_nodes.regions.measurements import at_border
from graphvision_nodes.regions.outlines import Regions
from graphvision_nodes.regions.selection import painted

CUES = ("object", "peak", "interior", "seam", "area", "misfit", "at_border")
Coefficients: TypeAlias = Annotated[list[float], Field(min_length=8, max_length=8)]

_OBJECT, _INTERIOR = "object", "object/interior"
_UNFITTED = [1.0, 0, 0, 0, 0, 0, 0, 0]  # uses the mean probability of an object unchanged
# An ellipse's size over √det(covariance), by dims.
_ELLIPSE_FACTORS = {2: 4 * np.pi, 3: 4 / 3 * np.pi * 5**1.5}
_LARGE = 400  # pixels; the area cue is capped here


class Accepted(NamedTuple):
    regions: Regions
    probability: ProbabilityMap


def _log_odds(probability: Array) -> Array:
    held = probability.clip(0.002, 0.998)
    odds: Array = np.log(held / (1 - held))
    return odds


def _cues(window: Region, regions: LabelMap, belief: Posterior) -> Table:
    from graphvision_nodes.ops.runs import Runs

    runs, inner = Runs(regions.values), belief.of(_INTERIOR)
    interior = runs.statistics(inner)
    ends = inner.take(runs.start) + inner.take(runs.start + runs.length - 1)
    # Of all shapes of one area, an ellipse has the smallest determinant of second moments.
    dims = len(window.extent)
    spread = np.linalg.det(runs.moments[1] + np.eye(dims) / 12)
    values = (
        _log_odds(runs.statistics(belief.of(_OBJECT)).mean),
        interior.greatest,
        interior.mean,
        runs.total(ends) / runs.total(np.full(len(ends), 2)),
        np.log((runs.area ** (2 / dims)).clip(1, _LARGE)),
        np.sqrt(np.log(_ELLIPSE_FACTORS[dims] * np.sqrt(spread) / runs.area).clip(0, 0.1)),
        at_border(runs, window),
    )
    return Table({"label": runs.names, **dict(zip(CUES, values, strict=True))})


def region_cues(regions: LabelMap, belief: Posterior) -> tuple[Array, Array]:
    """The regions' labels, and what `accept_regions` weighs: (cues, regions)."""
    table = map_objects(_cues, regions, belief)
    return table["label"], np.array([table[cue] for cue in CUES], float)


def _check_labels(belief: Labels) -> None:
    label_indices(belief, _INTERIOR)


def _explain(regions: LabelMap, miss_cost: float, result: Accepted) -> Explanation:
    if not (regions.values.item() or regions.labels):
        return Explanation("No region lies here.")
    if number := result.regions.values.item():
        chance = result.probability.values.item()
        return Explanation(f"Region {number}, one whole object with probability {chance:.3g}.")
    return Explanation(
        f"The region here was dropped: its chance of lying on an object is not above"
        f" {1 / (1 + miss_cost):.3g}, the threshold that a `miss_cost` of {miss_cost:g} implies."
    )


@node(
    explain=_explain,
    samples=True,
    memory=40,
    check=_check_labels,
    dims=(2, 3),
    fit=Fit(
        ("real", "whole"),
        "graphvision_nodes.fitting.objects:fit_acceptance",
        effort=0.5,
        shared=True,
    ),
)
def accept_regions(
    regions: LabelMap,
    belief: Posterior,
    specialist: Specialist | None = None,
    *,
    miss_cost: PositiveFloat = 1.0,
    real: Coefficients = _UNFITTED,
    whole: Coefficients = _UNFITTED,
) -> Accepted:
    """Keeps the regions that it would cost more to miss than to report, and numbers them from 1.

    The output `probability` gives, on each region, the probability that it is one whole object.
    That means an intersection over union above 0.5 with a true object.

    Args:
        regions: The candidate regions. 0 is the background, unless the map has named classes.
        belief: A posterior over the labels none, object/rim and object/interior.
        specialist: Its coefficients are used in place of the shipped ones of `regions`, but not in
            place of your own.
        miss_cost: The cost of missing an object, where a false one costs 1.
        real: The coefficients of the log odds that a region lies on an object, which decide whether
            it is kept. They multiply, in order: the log odds of its mean probability of object; the
            greatest and the mean probability of interior; that probability on its outline; its log
            area; its misfit to an ellipse; whether the frame cuts it; and 1.
        whole: The coefficients, for the same cues, of the log odds that it is one whole object.
            They give `probability`.
    """
    if specialist:
        real, whole = specialist.instead_of("found", {"real": real, "whole": whole}).values()
    regions = numbered_from_one(regions)
    names, cues = region_cues(regions, belief)
    odds = np.dot([real, whole], np.vstack([cues, np.ones(len(names))]))
    kept = odds[0] > -np.log(miss_cost)
    names, probability = names[kept], 1 / (1 + np.exp(-odds[1, kept].clip(-30, 30)))
    numbered = painted(regions, names, np.arange(1, len(names) + 1), LabelMap)
    return Accepted(
        Regions(numbered.values),
        ProbabilityMap(painted(regions, names, probability, ProbabilityMap).values),
    )
