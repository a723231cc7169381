"""Logistic regression whose weights are linear in each picture's conditions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphvision import Array
from graphvision_nodes.labels import family
from graphvision_nodes.texture.weights import PRIOR

_SHRINKAGE = 3e-4  # per sample, on cues of unit variance
_NEWTON_STEPS = 30


class Samples(NamedTuple):
    """Cues at some pixels of one picture, and the share of labellers who marked each."""

    cues: Mapping[str, Array]
    marked: Array
    conditions: Sequence[float]


def regress(pictures: Sequence[Samples]) -> dict[str, Array]:
    """A stage of `PhotoWeights`. A family's offset makes its average cues say nothing."""
    names, count = list(pictures[0].cues), sum(len(picture.marked) for picture in pictures)
    mean, deviation = np.empty((2, len(names), 1), np.float32)
    for row, name in enumerate(names):
        values = np.concatenate([picture.cues[name] for picture in pictures])
        mean[row], deviation[row] = values.mean(dtype=float), values.std(dtype=float) + 1e-3
    designs = [
        np.vstack(
            [(np.array([p.cues[n] for n in names]) - mean) / deviation, np.ones_like(p.marked)]
        )
        for p in pictures
    ]

    def expand(weights: Array) -> tuple[float, Array, Array]:
        """The penalised loss, its gradient and its Hessian."""
        penalty = _SHRINKAGE * count
        loss, gradient = penalty * (weights**2).sum() / 2, penalty * weights
        hessian = penalty * np.eye(weights.size)
        for design, (_, marked, conditions) in zip(designs, pictures, strict=True):
            log_odds = (conditions @ weights).astype(np.float32) @ design
            softplus = np.logaddexp(0, log_odds)
            loss += (softplus - marked * log_odds).sum(dtype=float)
            gradient += np.outer(conditions, design @ (np.exp(log_odds - softplus) - marked))
            scaled = design * np.exp(log_odds / 2 - softplus)
            hessian += np.kron(np.outer(conditions, conditions), scaled @ scaled.T)
        return loss, gradient, hessian

    weights = step = np.zeros((3, len(names) + 1))
    least = np.inf
    for _ in range(_NEWTON_STEPS):
        loss, gradient, hessian = expand(weights - step)
        if loss > least:
            step = step / 2
            continue
        weights, least = weights - step, loss
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(weights.shape)
        if (step * gradient).sum() < 1e-6 * count:
            break

    table = {PRIOR: weights[:, -1]}
    for name, row, centre in zip(names, weights.T[:-1] / deviation, mean, strict=True):
        offset = f"{family(name)}/offset"
        table[offset], table[name] = table.get(offset, 0) - centre * row, row
    return table
