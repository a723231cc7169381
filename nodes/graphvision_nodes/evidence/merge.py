"""Coarsening a label set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphvision import Labels, Likelihood, Prior, label_indices, node
from graphvision_nodes.labels import family


def _new_names(model: Labels, groups: Mapping[str, Sequence[str]] | None) -> list[str]:
    if groups is None:
        return [family(label) for label in model]
    names = list(model)
    for name, members in groups.items():
        for member in members:
            for index in label_indices(model, member):
                names[index] = name
    return names


@node(halo=0, labels=lambda model, groups: tuple(dict.fromkeys(_new_names(model, groups))))
def merge_labels(model: Likelihood, *, groups: dict[str, list[str]] | None = None) -> Likelihood:
    """The same model with fewer labels: oriented boundaries become a plain "boundary".

    Args:
        model: The model whose labels are merged.
        groups: New labels with their members, as in `{feature: [boundary, corner]}`; other labels
            stay. Without it, each label loses what follows its "/".
    """
    names = _new_names(model.labels, groups)
    labels = tuple(dict.fromkeys(names))
    prior = model.prior.probabilities
    merged_prior = np.zeros((len(labels), *prior.shape[1:]), prior.dtype)
    np.add.at(merged_prior, [labels.index(name) for name in names], prior)
    relative = np.zeros((len(labels), *model.extent), np.float32)
    for name, plane, probability in zip(names, model.relative, prior, strict=True):
        index = labels.index(name)
        relative[index] += plane * (probability / merged_prior[index]).astype(np.float32)
    return replace(model, relative=relative, prior=Prior(labels, merged_prior))
