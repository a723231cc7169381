"""Logistic regression, by Newton's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphvision import Array

_NEWTON_STEPS = 30


class Observations(NamedTuple):
    """Samples that share their conditions, such as those of one image.

    Attributes:
        features: (features, n).
        targets: (n,): whether each outcome happened, or its probability.
        conditions: The coefficients are linear in these. With the default they are constant.
    """

    features: Array
    targets: Array
    conditions: Sequence[float] = (1.0,)


def feature_means(groups: Sequence[Observations]) -> Array:
    count = sum(len(group.targets) for group in groups)
    return np.asarray(sum(group.features.sum(1, float) for group in groups) / count)


def logistic_regression(
    groups: Sequence[Observations], shrinkage: float = 3e-4, start: Array | None = None
) -> Array:
    """The coefficients, (conditions, features + 1), with the intercept last.

    A sample's log odds are `conditions @ coefficients @ [*features, 1]`.

    Args:
        groups: The samples.
        shrinkage: The ridge penalty per sample, on features scaled to unit variance.
        start: The coefficients that the penalty pulls towards; 0 unless stated.
    """
    count, mean = sum(len(group.targets) for group in groups), feature_means(groups)
    squares = sum(((group.features - mean[:, None]) ** 2).sum(1) for group in groups)
    deviation = np.sqrt(squares / count) + 1e-3
    # Maps coefficients of standardised features to those of the given ones.
    to_given = np.diag([*(1 / deviation), 1.0])
    to_given[:-1, -1] = -mean / deviation
    centre, scale = (each.astype(np.float32)[:, None] for each in (mean, 1 / deviation))
    shape = len(groups[0].conditions), len(to_given)
    prior = np.zeros(shape) if start is None else start @ np.linalg.inv(to_given)

    def derivatives(weights: Array) -> tuple[float, Array, Array]:
        """The penalised loss, its gradient and its Hessian."""
        penalty = shrinkage * count
        loss, gradient = penalty * ((weights - prior) ** 2).sum() / 2, penalty * (weights - prior)
        hessian = penalty * np.eye(weights.size)
        for features, targets, conditions in groups:
            design = np.ones((len(to_given), len(targets)), np.float32)
            np.multiply(features - centre, scale, out=design[:-1])
            log_odds = (conditions @ weights).astype(np.float32) @ design
            softplus = np.logaddexp(0, log_odds)
            loss += (softplus - targets * log_odds).sum(dtype=float)
            gradient += np.outer(conditions, design @ (np.exp(log_odds - softplus) - targets))
            design *= np.exp(log_odds / 2 - softplus)
            hessian += np.kron(np.outer(conditions, conditions), design @ design.T)
        return loss, gradient, hessian

    # Newton's method is quick from a good start, and fails from a confident wrong one.
    starts = [(each, derivatives(each)) for each in (prior, np.zeros(shape))[: 1 + prior.any()]]
    weights, (least, gradient, hessian) = min(starts, key=lambda each: each[1][0])
    step = np.linalg.solve(hessian, gradient.ravel()).reshape(shape)
    for _ in range(_NEWTON_STEPS):
        loss, gradient, hessian = derivatives(weights - step)
        if loss > least:
            step = step / 2
            continue
        weights, least = weights - step, loss
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(shape)
        if (step * gradient).sum() < 1e-6 * count:
            break
    return np.asarray(weights @ to_given)
