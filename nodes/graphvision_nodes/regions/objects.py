"""Which closed regions are objects, and which are clutter."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from graphvision import (
    Array,
    Evidence,
    LabelMap,
    LabelRatios,
    PositiveFloat,
    Posterior,
    Prior,
    ProbabilityMap,
    node,
)
from graphvision_nodes.ops.borders import (
    cracks,
    log_ratio,
    mean_by,
    renumbered,
    sums_by,
)
from graphvision_nodes.regions.shapes import ellipse_misfit, moments
from graphvision_nodes.regions.surfaces import relative_slope

ObjectWeights: TypeAlias = Annotated[tuple[float, ...], Field(min_length=7, max_length=7)]

_PRIOR = Prior(("clutter", "object/whole", "object/doubtful"), np.full(3, 1 / 3, np.float32))
_LARGE = 1000  # pixels; more area than this is no more evidence
_SURROUND = 4  # how many pixels outside an outline its surroundings are sampled


class Accepted(NamedTuple):
    regions: LabelMap
    probability: ProbabilityMap


@node(labels=_PRIOR.labels)
def object_likelihood(
    regions: LabelMap,
    evidence: Evidence,
    known: LabelMap | None = None,
    *,
    weights: ObjectWeights = (-7.46, 4.86, -2.73, 0.67, 1.47, -0.63, -10.34),
    whole_weights: ObjectWeights = (3.21, 1.37, -5.65, -1.97, 0.4, 0.01, -9.86),
) -> LabelRatios:
    """At each pixel, the likelihood that its region is clutter, a whole object or a doubtful one.

    A doubtful region lies on objects but has the wrong outline, as an undivided clump does. An
    object's outline is strong, even, smooth and in quiet surroundings, and it is seldom far smaller
    than the others in the picture. `benchmarks/regions_fit.py` fits the weights.

    Args:
        evidence: From `slope_likelihood`.
        known: Objects found earlier, which tell the usual size.
        weights: The log odds against clutter: a constant, then the factors of the outline's
            strength and unevenness, the clutter around it, and the region's area, smallness and
            misfit to an ellipse.
        whole_weights: Likewise, the log odds of a whole object against a doubtful one.
    """
    from scipy import special

    odds = np.dot([weights, whole_weights], object_features(regions, evidence, known))
    odds[0, 0] = -np.inf  # the background
    real, whole = special.expit(odds.clip(-30, 30))
    relative = np.array([1 - real, real * whole, real * (1 - whole)], np.float32)
    return LabelRatios(relative.take(regions.values, 1), _PRIOR)


def object_features(regions: LabelMap, evidence: Evidence, known: LabelMap | None = None) -> Array:
    """What `object_likelihood` weighs: (7, labels)."""
    labels, count = regions.values, regions.values.max() + 1
    inner, outer = cracks(labels)
    region, along = (
        labels.flat[inner],
        np.sqrt(relative_slope((log_ratio(evidence, inner) + log_ratio(evidence, outer)) / 2)),
    )
    strength = mean_by(region, along, count).clip(0.1)
    unevenness = np.sqrt(mean_by(region, (along / strength[region] - 1) ** 2, count))
    beyond = (outer + _SURROUND * (outer - inner)).clip(0, labels.size - 1)
    around = np.sqrt(relative_slope(log_ratio(evidence, beyond)))
    free = (labels.flat[beyond] == 0) & (around > 0.01)  # what is unobserved has no slope at all
    clutter = mean_by(region[free], around[free], count).clip(1)
    y, x = np.nonzero(labels > 0)
    sums = sums_by(labels[y, x], moments(y, x), count)
    area = sums[0].clip(1)
    others = area[1:] if known is None else np.bincount(known.values.ravel())[1:]
    smallness = np.log(_usual_area(others) / area).clip(0, 5)
    misfit = ellipse_misfit(sums).clip(0, 0.3)  # beyond this a shape is just no ellipse
    logs = np.log([strength, clutter, area.clip(1, _LARGE)])
    return np.array([np.ones(count), logs[0], unevenness, *logs[1:], smallness, misfit])


def _usual_area(areas: Array) -> float:
    """The area that the median pixel belongs to, which no number of specks can set."""
    if not areas.any():
        return 1.0
    return float(np.quantile(areas, 0.5, weights=areas, method="inverted_cdf"))


@node
def accept_regions(
    regions: LabelMap, belief: Posterior, *, miss_cost: PositiveFloat = 1.0
) -> Accepted:
    """Keep the regions that it would cost more to miss than to report.

    Also gives, on each, the probability that its outline is that of one whole object.

    Args:
        belief: From `object_likelihood`. It is averaged over each region.
        miss_cost: The cost of missing an object, where a false one costs 1.
    """
    labels = regions.values
    inside = labels > 0
    real, probability = (
        mean_by(labels[inside], belief.of(label)[inside], labels.max() + 1)
        for label in ("object", "object/whole")
    )
    kept = real > 1 / (1 + miss_cost)
    return Accepted(
        LabelMap(renumbered(np.arange(len(kept)) * kept).take(labels)),
        ProbabilityMap((probability * kept).astype(np.float32).take(labels)),
    )
