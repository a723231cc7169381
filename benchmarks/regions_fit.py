"""Fit the weights of the `regions` pipeline, by logistic regression, one stage after another.

Usage: python benchmarks/regions_fit.py FOLDER

FOLDER holds `images/` and `labels/`. Every other picture is used, together with 50 drawn fields;
`regions.py` scores the rest.
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from regions_scenes import field, labelled, matched, overlaps, starved_field
from scipy import special

import graphvision
from graphvision import Array, LabelMap
from graphvision_nodes.regions.merging import Seams, agglomerate
from graphvision_nodes.regions.objects import object_features
from graphvision_nodes.regions.touching import cut, seam_features

Examples = tuple[Array, Array]  # features (weights, n) and answers (n,)


def logistic(examples: Iterable[Examples]) -> list[float]:
    """Newton's method, with a wide Gaussian prior on the weights."""
    features, answers = map(np.hstack, zip(*examples, strict=True))
    weights, precision = np.zeros(len(features)), 0.03
    for _ in range(30):
        chance = special.expit(weights @ features)
        curvature = features * chance * (1 - chance) @ features.T + precision * np.eye(len(weights))
        weights += np.linalg.solve(curvature, features @ (answers - chance) - precision * weights)
    return [round(weight, 2) for weight in weights.tolist()]


def seam_examples(closed: Array, surface: Array, truth: Array) -> Examples:
    """The seams met while merging as the truth would, and whether each parts two objects."""
    pieces = cut(closed, surface)
    shared = overlaps(pieces.labels, truth).astype(float)
    shared[:, 0] *= 0.3  # a piece belongs to an object that covers a fair part of it
    owner, rows = shared.argmax(1), [np.zeros((0, 9))]

    def answer(seams: Seams) -> Array:
        first, second = owner[seams.pairs]
        two: Array = (first != second) & (first > 0) & (second > 0)
        rows.append(np.vstack([seam_features(seams), two]).T[(first > 0) & (second > 0)])
        return two - 0.5

    agglomerate(*pieces[1:], answer)
    table = np.unique(np.vstack(rows), axis=0).T
    return table[:-1], table[-1]


def object_examples(regions: LabelMap, *rest: Any) -> tuple[Array, Array, Array]:
    """Each region's features, whether it lies on objects, and whether it is one whole object."""
    *evidence, truth = rest
    if truth.shape != regions.extent:  # the second pass
        truth = truth[::2, ::2]
    shared, whole = overlaps(regions.values, truth)[1:], matched(regions.values, truth)
    # A fragment, under a quarter of the object that it lies on, is clutter too.
    share = (shared / np.bincount(truth.ravel()).clip(1))[:, 1:].max(1, initial=0)
    real = (2 * shared[:, 0] < shared.sum(1)) & (share > 0.25)
    return object_features(regions, *evidence)[:, 1:], real | whole, whole


def fit(fields: list[tuple[Array, Array]]) -> dict[str, list[float]]:
    """Settings for `graphvision.load("regions", **settings)`."""
    document = yaml.safe_load(graphvision.load("regions").to_yaml())
    settings: dict[str, list[float]] = {}

    def values(*wires: str) -> Iterator[tuple[Any, ...]]:
        document["outputs"] = {f"value{i}": wire for i, wire in enumerate(wires)}
        pipeline = graphvision.from_yaml(yaml.safe_dump(document), **settings)
        return ((*pipeline.run(image=image).values(), truth) for image, truth in fields)

    settings["split.weights"] = settings["split2.weights"] = logistic(
        seam_examples(closed.values, surface.grey(), truth)
        for closed, surface, truth in values("closed", "surface")
    )
    passes = {"object": ("filled", "slope"), "object2": ("filled2", "slope2", "rest.known")}
    for name, wires in passes.items():
        cases = [object_examples(*row) for row in values(*wires)]
        settings[f"{name}.weights"] = logistic((features, real) for features, real, _ in cases)
        settings[f"{name}.whole_weights"] = logistic((f[:, r], whole[r]) for f, r, whole in cases)
    return settings


if __name__ == "__main__":
    drawn = [field(seed) for seed in range(100, 140)] + [
        starved_field(seed) for seed in range(100, 110)
    ]
    for key, fitted in fit(labelled(Path(sys.argv[1]))[::2] + drawn).items():
        print(f"{key}: {fitted}")
