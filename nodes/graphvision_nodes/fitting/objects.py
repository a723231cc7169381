"""The fitter of `accept_regions`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.fitting.examples import Example
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.ops.logistic import Observations, logistic_regression
from graphvision_nodes.preprocess.normalise import estimate_contrast
from graphvision_nodes.preprocess.resampling import step_between
from graphvision_nodes.regions.acceptance import region_cues
from graphvision_nodes.regions.choice import SMALLEST

_PIXELS, _CONTRAST_PIXELS = 60_000_000, 5_000_000
_CROWDED = 3  # times the usual number of regions in an image
_PRIOR_REGIONS = 3.0  # the strength of the prior on the starting coefficients, in regions


class Outcomes(NamedTuple):
    """For each label: whether its region lies on objects, is one whole object, is labelled."""

    is_real: Array
    is_whole: Array
    is_labelled: Array


def outcomes(found: Array, example: Example, step: int = 1) -> Outcomes:
    """For regions whose pixels are `step` times as wide as the example's."""
    grid = (slice(None, None, step),) * found.ndim
    known, count = example.known[grid], int(found.max()) + 1
    ours, truth = found[known].astype(np.int64), example.objects()[grid][known]
    area, true_area = np.bincount(ours, None, count), np.bincount(truth, None, 1)
    on_objects = (ours > 0) & (truth > 0)
    pairs = ours[on_objects] * len(true_area) + truth[on_objects]
    pairs, shared = np.unique(pairs, return_counts=True)
    one, other = np.divmod(pairs, len(true_area))
    is_whole = np.bincount(one, 3 * shared > area[one] + true_area[other], count) > 0
    # A sliver of a neighbour is not an object, so the region must hold a quarter of one.
    fair = np.bincount(one, 4 * shared > true_area[other], count) > 0
    is_real = fair & (2 * np.bincount(one, shared, count) > area)
    return Outcomes(is_real, is_whole, 2 * area > np.bincount(found.ravel()))


def fit_acceptance(job: Job) -> Iterator[dict[str, Any]]:
    """Two logistic regressions, over the regions of held-out and training examples."""
    rows, start = [], job.starting_values("found", "real", "whole")
    for example in [*job.held_out, *job.some(_PIXELS)]:
        for arguments in job.at_each_point(example):
            regions = arguments["regions"]
            step = step_between(example.image.extent, regions.extent) or 1
            names, cues = region_cues(regions, arguments["belief"])
            real, whole, labelled = outcomes(regions.values, example, step)
            if step > 1:  # small regions of a reduced image are never chosen
                labelled &= np.bincount(regions.values.ravel()) > np.pi * SMALLEST**2
            rows.append(np.vstack([real[names], whole[names], cues])[:, labelled[names]])
        job.budget.step()
        if job.budget.is_spent:
            break
    # A few packed images must not decide for all the others.
    most = _CROWDED * np.median([each.shape[1] for each in rows if each.size] or [1])
    rows = [each[:, :: int(each.shape[1] / most) + 1] for each in rows]
    truths, cues = np.split(np.hstack(rows), [2])
    if count := cues.shape[1]:
        job.budget.note(f"{count} regions, {truths[1].mean():.0%} of them whole")
        fitted = {
            name: logistic_regression(
                [Observations(cues, outcome)], _PRIOR_REGIONS / count, np.array([start[name]])
            )[0].tolist()
            for name, outcome in zip(("real", "whole"), truths, strict=True)
        }
        # If what is kept got worse, the whole fit would be refused, and the calibration with it.
        odds = np.dot([start["real"], fitted["real"]], np.vstack([cues, np.ones(count)]))
        before, after = ((odds > 0) != truths[1]).sum(1)
        yield fitted if after < before else fitted | {"real": start["real"]}


def fit_contrast(job: Job) -> Iterator[dict[str, Any]]:
    """Stops discounting blotches if that dims the objects of a tenth of the examples."""

    def is_dimmed(example: Example) -> bool:
        arguments = job.arguments(example)
        plain = estimate_contrast(arguments["image"])
        return estimate_contrast(**arguments).spread > 1.5 * plain.spread

    if job.values["over_blotches"]:
        examples = [each for each in job.some(_CONTRAST_PIXELS) if each.objects().any()]
        if sum(map(is_dimmed, examples)) > 0.1 * len(examples):
            job.budget.note("crowded objects are not to be taken for blotches")
            yield {"over_blotches": 0.0}
