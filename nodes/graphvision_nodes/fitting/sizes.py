"""The fitter of `object_size`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from graphvision_nodes.detectors.learned.network import pyramid
from graphvision_nodes.detectors.learned.object_size import LEVEL, RADII
from graphvision_nodes.fitting.augmentation import Sample, varied_crop
from graphvision_nodes.fitting.examples import Example, each_of
from graphvision_nodes.fitting.graphs import unet
from graphvision_nodes.fitting.job import Job
from graphvision_nodes.fitting.scales import radii
from graphvision_nodes.fitting.training import Recipe, train
from graphvision_nodes.labels import NONE
from graphvision_nodes.ops.filters import doubled

_LABELS = (NONE, *(f"object/{radius:g}" for radius in RADII))
_ONE_SIZE = 2.5  # the greatest ratio between examples' typical radii that counts as one size
_PIXELS = 20_000_000


def _typical_radius(example: Example) -> float:
    sizes = radii(example)[1:]
    return float(np.quantile(sizes, 0.5, weights=sizes**2, method="inverted_cdf"))


def _sample(job: Job, example: Example) -> Sample:
    """The normalised image, with each pixel's log radius for a target."""
    regions = example.objects()
    octave = np.log2(radii(example).clip(0.25))[regions] * (regions > 0)
    image = pyramid(job.arguments(example)["image"].floats(), 0)[0]
    parts = image, np.array([regions > 0, octave]), example.known[None]
    return Sample(*(part.astype(np.float16) for part in parts))


def _crop(sample: Sample, side: int, rng: np.random.Generator) -> Sample:
    """A crop at the model's own scale, or as if taken at a higher magnification."""
    level = int(rng.choice([-1, 0, 1, LEVEL], p=[0.08, 0.32, 0.25, 0.35]))
    source = int(side * 2.0**level)
    crop = varied_crop(sample, source, rng, inversion=0.15, warp=False)
    if level < 0:
        image, target, weight = (doubled(part, (side, side)) for part in crop)
    else:
        image, target, weight = (pyramid(part, level)[-1] for part in crop)
    inside = target[0]
    octave = (target[1] / inside.clip(1e-3) - level).clip(0, len(RADII) - 1)
    shares = (1 - abs(octave - np.arange(len(RADII), dtype=np.float32)[:, None, None])).clip(0)
    return Sample(image, np.concatenate([1 - target[:1], inside * shares]), weight[[0, 0]])


_RECIPE = Recipe(
    partial(unet, widths=(16, 32, 48), depths=(1, 1, 2)),
    _crop,
    side=64,
    batch=16,
    held_out_crop=_crop,
)


def fit_size(job: Job) -> Iterator[dict[str, Any]]:
    """Sets the radius if all examples share one, and otherwise sweeps or trains the network."""
    model = job.values["model"] or _RECIPE.build(len(_LABELS), job.seed).model
    examples = [each for each in job.some(_PIXELS) if each.objects().any()]
    sizes = [_typical_radius(each) for each in examples]
    if sizes and max(sizes) <= _ONE_SIZE * min(sizes):
        job.budget.note(f"objects have a radius of about {np.median(sizes):.0f} pixels")
        yield {"model": model, "radius": float(np.median(sizes))}
        return
    if job.values["model"] and job.pipeline.graph.instances[job.node].parameters["sweep"]:
        job.budget.note("the objects' sizes differ, so every scale is tried")
        yield {"radius": None}
        return
    samples, held_out = (each_of(e, partial(_sample, job)) for e in (job.training, job.held_out))
    for trained, _ in train(_RECIPE, model, _LABELS, samples, held_out, job):
        yield {"model": trained, "radius": None}
