"""The disjunction of disjoint models (eq. 27 and 29), which is again a model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from graphvision import Array, InputError, Labels, Likelihood, Prior
from graphvision_nodes.labels import family

AT_ONCE = 4  # models in one pass over memory
NEGLIGIBLE = -40 * math.log(2)  # a model this many nats behind the best adds nothing


def joint_labels(models: Sequence[Labels]) -> Labels:
    """All the models' labels. A model gives probability 0 to those that it lacks."""
    labels = tuple(dict.fromkeys(label for model in models for label in model))
    for model in models:
        if not set(model) & set(models[0]):
            raise InputError(
                f"models of ({', '.join(models[0])}) and ({', '.join(model)}) share no label"
            )
    for label in labels:
        if label != family(label) and family(label) in labels:
            raise InputError(
                f"{family(label)!r} includes {label!r}; put the finer model through merge_labels"
            )
    return labels


def spread(values: Array, own: Labels, labels: Labels) -> Array:
    """Rows for `labels` from rows for `own`, with zeros for the rest."""
    if own == labels:
        return values
    rows = np.zeros((len(labels), *values.shape[1:]), values.dtype)
    rows[[labels.index(label) for label in own]] = values
    return rows


def masses(priors: Sequence[Prior], weights: Sequence[float], labels: Labels) -> list[Array]:
    """P(label and model) for each model, in shapes that can be added."""
    per_pixel = any(prior.probabilities.ndim > 1 for prior in priors)
    return [
        weight * spread(prior.per_pixel if per_pixel else prior.probabilities, prior.labels, labels)
        for prior, weight in zip(priors, weights, strict=True)
    ]


def extension(model: Likelihood, support: int) -> float:
    """The log density of the samples that a model does not see, at maximum entropy (§5.7)."""
    return (model.support - support) * math.log(model.levels)


def check_comparable(models: Sequence[Likelihood]) -> None:
    if len({model.support == 0 for model in models}) > 1:
        raise InputError(
            "one model's scale is a weight, as from disc_edges, and another's is a density;"
            " whichever is larger would win whatever the image shows"
        )


def mix(models: Sequence[Likelihood]) -> Likelihood:
    """One of up to `AT_ONCE` models, by their weights. All but the first may have no pixels."""
    from graphvision_nodes.evidence._mix import weighted_sum

    labels = models[0].labels
    if any(model.labels != labels for model in models):
        labels = joint_labels([model.labels for model in models])
    check_comparable(models)
    weight = sum(model.weight for model in models)
    parts = masses([m.prior for m in models], [m.weight / weight for m in models], labels)
    shares = np.stack(np.broadcast_arrays(*parts))
    prior = shares.sum(0)
    support = max(model.support for model in models)
    log_scale, relative = weighted_sum(
        [model.log_scale for model in models],
        [spread(model.relative, model.labels, labels) for model in models],
        [extension(model, support) for model in models],
        shares / np.maximum(prior, 1e-37),
    )
    return Likelihood(log_scale, relative, Prior(labels, prior), support, models[0].levels, weight)


def weighted(model: Likelihood, factor: float) -> Likelihood:
    return model if factor == 1 else replace(model, weight=model.weight * factor)
