"""The fitter of `network`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from graphvision import InputError
from graphvision_nodes.detectors.learned.network import pyramid
from graphvision_nodes.fitting.augmentation import Sample, crop_on_object, varied_crop
from graphvision_nodes.fitting.examples import Example, Lazy, each_of
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.fitting.scales import seen_at, shares_of_scales
from graphvision_nodes.fitting.targets import Target, target_of
from graphvision_nodes.fitting.training import Recipe, train
from graphvision_nodes.labels import angle_of, family
from graphvision_nodes.preprocess.resampling import step_between

# The `Recipe` that each value of `architecture` stands for.
ARCHITECTURES = {
    "unet": "graphvision_nodes.fitting.networks:UNET",
    "photographs": "graphvision_nodes.fitting.photographs:PHOTOGRAPHS",
    "marked": "graphvision_nodes.fitting.marked:MARKED",
    "boundaries": "graphvision_nodes.fitting.boundary_network:BOUNDARIES",
    "lines": "graphvision_nodes.fitting.line_network:LINES",
}
UNET = Recipe(crop=partial(crop_on_object, inversion=0.1), side=128, batch=10)
_PRIOR_SAMPLES = 50
_DRAWS = 6


def _sample(arguments: dict[str, Any], whole: Target, step: int) -> Sample:
    """For a node whose image is `step` times as coarse as the target."""
    image, halvings = arguments["image"].floats(), arguments["halvings"]
    target, weight = (pyramid(part, step.bit_length() - 1)[-1] for part in whole)
    weight *= np.isfinite(image).all(0)
    image = pyramid(image.clip(-6e4, 6e4), halvings, arguments["gradient"])[-1]
    parts = image, pyramid(target, halvings)[-1], pyramid(weight, halvings)[-1]
    return Sample(*(part.astype(np.float16) for part in parts))


def _samples(job: Job, example: Example) -> list[Sample]:
    """`_DRAWS` samples, among which each point of a sweep has its share."""
    points = job.at_each_point(example)
    points = [each for each in points if each["image"].extent != (1, 1)] or points
    points.sort(key=lambda each: each["image"].extent, reverse=True)
    steps = [step_between(example.image.extent, each["image"].extent) or 0 for each in points]
    if not all(steps):
        raise InputError(f"{job.node} sees {example.name} at another size than its labels")
    by_size = steps[0] < steps[-1] and "object" in map(family, job.labels)
    shares = shares_of_scales(example, steps) if by_size else np.ones(len(steps)) / len(steps)

    @cache
    def sample(index: int) -> Sample:
        own = seen_at(example, steps[index], steps) if by_size else example
        return _sample(points[index], target_of(own, job.labels), steps[index])

    rng = np.random.default_rng([job.seed, *example.name.encode()])
    places = (rng.permutation(_DRAWS) + rng.random()) / _DRAWS
    return [sample(index) for index in np.searchsorted(shares.cumsum()[:-1], places).tolist()]


def _drawn(job: Job, examples: Sequence[Example]) -> Sequence[Sample]:
    drawn = each_of(examples, partial(_samples, job))
    draws = _DRAWS if len(job.pipeline.points(job.node)) > 1 else 1
    return Lazy(len(drawn) * draws, lambda at: drawn[at // draws][at % draws])


def fit_network(job: Job) -> Iterator[dict[str, Any]]:
    """Train the present network further, or a new one if there is none."""
    name = job.pipeline.graph.instances[job.node].parameters["architecture"]
    values = job.starting_values("learned", "model", "quantised", "prior")
    return train_on(job, values, name, _drawn(job, job.training), _drawn(job, job.held_out))


def train_on(
    job: Job,
    values: dict[str, Any],
    name: str,
    samples: Sequence[Sample],
    held_out: Sequence[Sample],
) -> Iterator[dict[str, Any]]:
    """Trains a network of the named architecture, and yields its `values` at each improvement."""
    labels = job.labels
    if isinstance(values["model"], Path):
        job.budget.note("an ONNX file is used as it is")
        return
    if name not in ARCHITECTURES:
        raise InputError(f"unknown architecture {name!r}; choose from {', '.join(ARCHITECTURES)}")
    recipe: Recipe = resolve_name(ARCHITECTURES[name])
    if recipe is UNET and any(angle_of(label) is not None for label in labels):
        recipe = Recipe(crop=partial(varied_crop, turn=False))
    if values["model"] is None:
        values |= recipe.build(len(labels), job.seed)._asdict()
    else:  # a lower rate keeps more of the earlier training
        recipe = replace(recipe, learning_rate=recipe.learning_rate / 2)
    counts: Any = sum(
        (each.target * (each.weight[0] > 0)).reshape(len(labels), -1).sum(1, float)
        for each in samples[:: len(samples) // _PRIOR_SAMPLES + 1]
    )
    values["prior"] = ((counts + 1) / (counts + 1).sum()).tolist()
    for model, quantised in train(recipe, values["model"], labels, samples, held_out, job):
        yield values | {"model": model, "quantised": quantised}
